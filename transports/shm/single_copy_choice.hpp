#pragma once

#include <array>
#include <bit>
#include <chrono>
#include <cstdint>

#include "transports/shm/copier.hpp"

namespace weft::shm {

// One direct copy cannot give way to other traffic, so its length is bounded.
inline constexpr Count longest_streamed = 64 << 10;
inline constexpr Count longest_direct = 64 << 20;

inline constexpr bool suits_direct_copy(Count bytes) {
  return bytes > longest_streamed && bytes <= longest_direct;
}

struct CopyTraits {
  bool oversubscribed = false;  // ranks share cores, so only the sum of their work counts
  bool always_direct = false;
  bool weak_string_move = has_weak_string_move();
};

// Chooses how one peer's long messages come: streamed through shared memory, or copied directly by
// the kernel. Either can be three times faster, by the processor, the length and which cache holds
// the buffers, so both are timed as messages come.
class SingleCopyChoice {
 public:
  explicit SingleCopyChoice(CopyTraits traits) : traits_(traits) {}

  // `in` would take this message out of shared memory. In an exchange, `out` would put one in for
  // the peer; otherwise it is null.
  bool prefers_direct(Count bytes, Copier& in, Copier* out);
  // The receiver's part of a message of `bytes` took this long for each byte that it read.
  void note_read(Count bytes, std::chrono::duration<float, std::nano> for_each_byte);
  void note_failure(Count bytes);

 private:
  struct Band {
    float cost = 0;  // of a direct copy, in the unit of Copier::cost
    std::uint32_t messages = 0;
  };

  static constexpr std::size_t octave(Count bytes) {
    return static_cast<std::size_t>(std::bit_width(static_cast<std::uint64_t>(bytes)));
  }
  Band& band_of(Count bytes) { return bands_.at(octave(bytes) - octave(longest_streamed)); }

  // The time of a direct copy over that of a stream.
  float slowdown(Count bytes, const Copier& in, const Copier* out);

  CopyTraits traits_;
  std::array<Band, 11> bands_{};  // by octave of length
  Count streamed_at_first_ = 0;
};

}  // namespace weft::shm
