#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace weft {

void copy_with_vectors(void* to, const void* from, std::size_t size);

// memcpy, but for one trap. The string move that it uses above about 2 KiB is up to 30 times slower
// on AMD's Zen 3 where the target lies just past the source within their pages, as a large block
// from malloc does relative to a mapping.
inline void copy_bytes(void* to, const void* from, std::size_t size) {
  const std::uintptr_t lead =
      (reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from)) % 4096;
  if (size > 2048 && lead > 0 && lead < 64) [[unlikely]]
    return copy_with_vectors(to, from, size);
  std::memcpy(to, from, size);
}

}  // namespace weft
