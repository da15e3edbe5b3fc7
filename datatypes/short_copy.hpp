#pragma once

#include <cstddef>
#include <cstring>

namespace weft {

inline constexpr std::size_t longest_short_copy = 64;

// Covers `size` to `2 * size` bytes with two moves that may overlap.
template <std::size_t size>
void copy_both_ends(std::byte* to, const std::byte* from, std::size_t n) {
  std::memcpy(to, from, size);
  std::memcpy(to + n - size, from + n - size, size);
}

// memcpy for at most `longest_short_copy` bytes, without the call, which would make a small
// message's path save its registers.
[[gnu::always_inline]] inline void short_copy(std::byte* to, const std::byte* from, std::size_t n) {
  if (n - 8 <= 8) [[likely]] {
    copy_both_ends<8>(to, from, n);
  } else if (n > 16) {
    n > 32 ? copy_both_ends<32>(to, from, n) : copy_both_ends<16>(to, from, n);
  } else if (n >= 4) {
    copy_both_ends<4>(to, from, n);
  } else if (n > 0) {
    to[n / 2] = from[n / 2];
    copy_both_ends<1>(to, from, n);
  }
}

}  // namespace weft
