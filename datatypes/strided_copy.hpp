#pragma once

#include "datatypes/data.hpp"
#include "datatypes/reduce.hpp"

namespace weft {

struct Strided {
  std::byte* first;
  Count stride;
  std::byte* operator[](Count i) const { return displace(first, i * stride); }
};

// False where `copy_strided_widely` is not worth its call.
inline bool may_copy_widely(Strided to, Strided from, Count count, Count size) {
  return size >= 32 ? count >= (size >= 128 ? 4 : 32)
                    : count >= 128 && to.stride < 32 && from.stride < 32;
}

// Copies as many of `count` blocks of `size` bytes as wide vectors suit, from the first on, and
// returns how many. The gaps between blocks are neither read nor written.
Count copy_strided_widely(Strided to, Strided from, Count count, Count size, Isa isa);

}  // namespace weft
