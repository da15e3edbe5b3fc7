#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace weft {

void copy_with_vectors(void* to, const void* from, std::size_t size);

// True of AMD's Zen 3 and 4, on which vectors usually beat it. Elsewhere libc's memcpy is the
// better guess.
bool has_weak_string_move();

// A string move is up to 30 times slower on AMD's Zen 3 where the target lies just past the source
// within their pages, as a large block from malloc does relative to a mapping.
inline bool traps_weak_string_move(const void* to, std::uintptr_t from) {
  const std::uintptr_t lead = (reinterpret_cast<std::uintptr_t>(to) - from) % 4096;
  return lead > 0 && lead < 64;
}

// memcpy, but for that trap: it uses a string move above about 2 KiB.
inline void copy_bytes(void* to, const void* from, std::size_t size,
                       bool (*is_weak)() = has_weak_string_move) {
  if (size > 2048 && traps_weak_string_move(to, reinterpret_cast<std::uintptr_t>(from)) &&
      is_weak()) [[unlikely]]
    return copy_with_vectors(to, from, size);
  std::memcpy(to, from, size);
}

}  // namespace weft
