#pragma once

#include <array>
#include <cstdint>

#include "datatypes/data.hpp"
#include "datatypes/long_copy.hpp"

namespace weft::shm {

// Copies the pieces of long messages to or from one peer's shared memory. Which stores are fastest
// depends on the processor, and on whether the two cores share a cache: if not, an ordinary store
// must first take its line away from the other core. Cores can be moved under a process, so the
// copier times each kind as it goes.
class Copier {
 public:
  // Streaming makes the next reader fetch from memory, which the copy's own time does not show. So
  // it is chosen only if it is this many times faster; with 0, never.
  explicit Copier(bool weak_string_move, float streaming_handicap = 0)
      : streaming_handicap_(streaming_handicap),
        string_handicap_(weak_string_move ? 2 : 0.5F),
        chosen_(stores_for(0, weak_string_move)) {}
  // For messages that no cache would keep, whatever the stores.
  static Copier past_caches(bool weak_string_move) {
    Copier copier(weak_string_move, 1);
    copier.string_handicap_ = 1;
    return copier;
  }

  // Copies `size` bytes of `data`, from `offset` on.
  void copy(std::byte* to, const Data& data, Count offset, Count size) {
    size < shortest_timed ? data.read(offset, to, size) : copy_long(to, data, offset, size);
  }

  // Recent nanoseconds for each byte, or 0 before the first timed copy.
  float cost() const { return cost_[static_cast<std::size_t>(chosen_)]; }
  Stores chosen() const { return chosen_; }
  void time_again() { copies_ = 0; }

 private:
  // Below this size, the fence after streaming stores costs more than they can save.
  static constexpr Count shortest_timed = 4096;

  void copy_long(std::byte* to, const Data& data, Count offset, Count size);

  float streaming_handicap_;
  // Each kind of store leaves its lines where the next copy of another kind is slow, so a few timed
  // copies mislead. The processor's usual winner stays unless another is twice as fast.
  float string_handicap_;
  std::array<float, 3> cost_{};  // by Stores: recent nanoseconds for each byte
  Stores chosen_;
  std::uint32_t copies_ = 0;
};

}  // namespace weft::shm
