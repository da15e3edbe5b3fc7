#pragma once

#include <array>

#include "abi/objects.hpp"
#include "core/p2p/request/receive.hpp"

namespace weft::bindings {

// Keeps the program's finished receives, each with its handle's number, so that the next one needs
// neither making nor numbering. The engine lock guards it.
class SpareReceives {
 public:
  // Starts and publishes a receive into one run of bytes, if there is a spare, it need only be
  // posted, and the progress thread will notice it. It never throws.
  [[gnu::always_inline]] static Receive* try_post(const Team& team, int source, int tag,
                                                  const Data& data, ErrorOwner* owner) {
    Request::Table& table = *handle_table<Request>;
    if (count_ == 0 || !table.attended || !Receive::only_posts(team, source)) [[unlikely]]
      return nullptr;
    Receive& receive = *spares_[--count_];
    receive.repost(team, {source, tag}, data, table, owner);
    return &receive;
  }

  // Instead of `release`, for a request that is done and `recyclable`.
  [[gnu::always_inline]] static void take_back(Request& request) {
    if (count_ == spares_.size()) [[unlikely]]
      return request.release();
    spares_[count_++] = &static_cast<Receive&>(request);
    request.unpublish(*handle_table<Request>);
  }

 private:
  static inline std::array<Receive*, 1024> spares_{};
  static inline std::size_t count_ = 0;
};

}  // namespace weft::bindings
