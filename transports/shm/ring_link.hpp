#pragma once

#include <vector>

#include "core/runtime/copier.hpp"
#include "transports/shm/station.hpp"

namespace weft::shm {

// Writes one member's packets to another: small ones in the ring, large ones in chunks.
class RingLink final : public Link {
 public:
  RingLink(Station& station, Member to);

  Count send(Header header, const Data& data, Count offset, Pace pace) override;

 private:
  Count send_long(Header header, const Data& data, Count offset);
  Count send_in_ring(Header header, const Data& data, Count offset, Count size);
  Count refuse();
  Count announce(Count size) {
    if (reader_.state.load(std::memory_order_relaxed) != Mailbox::State::awake) [[unlikely]]
      return wake_reader(size);
    return size;
  }
  Count wake_reader(Count size);

  Mapping memory_;
  RingWriter ring_;
  Mailbox& reader_;
  Station& station_;
  Copier copier_{1.6F};
  // When each of the link's latest chunks comes back. A reader that is busy elsewhere can thus hold
  // only half of the pool.
  std::vector<std::uint64_t> chunks_due_;
  std::size_t chunks_used_ = 0;
};

}  // namespace weft::shm
