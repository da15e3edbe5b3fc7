#pragma once

#include <cstddef>
#include <cstdint>

#include "datatypes/reduce.hpp"

namespace weft {

// The instructions that a long copy stores with.
enum class Stores : std::uint8_t {
  library,    // as `copy_bytes`, which on x86 is mostly a string move
  vector,     // through the caches
  streaming,  // past the caches
};

// The sides do not overlap, and may have any alignment. Whoever sees a later store of this thread
// sees the bytes too.
void long_copy(std::byte* to, const std::byte* from, std::size_t size, Stores stores);
void long_copy(std::byte* to, const std::byte* from, std::size_t size, Stores stores, Isa isa);

}  // namespace weft
