#pragma once

#include <cstddef>
#include <cstdint>

#include "datatypes/copy_bytes.hpp"
#include "datatypes/reduce.hpp"

namespace weft {

// The instructions that a long copy stores with.
enum class Stores : std::uint8_t {
  library,    // as `copy_bytes`, which on x86 is mostly a string move
  vector,     // through the caches
  streaming,  // past the caches
};

// A longer buffer and its copy do not both fit a core's own cache.
inline constexpr Count longest_in_own_cache = 512 << 10;
// No cache keeps a longer buffer.
inline constexpr Count longest_cached = (8 << 20) - 1;

// For a copy of a whole long buffer. libc would go by the sizes of the caches, which a virtual
// machine misreports.
Stores stores_for(Count size, bool weak_string_move = has_weak_string_move());

// The sides do not overlap, and may have any alignment. Whoever sees a later store of this thread
// sees the bytes too.
void long_copy(std::byte* to, const std::byte* from, std::size_t size, Stores stores);
void long_copy(std::byte* to, const std::byte* from, std::size_t size, Stores stores, Isa isa);

}  // namespace weft
