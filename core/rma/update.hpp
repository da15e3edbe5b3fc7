#pragma once

#include <array>

#include "core/base/block_allocator.hpp"
#include "core/rma/strides.hpp"
#include "datatypes/reduce.hpp"
#include "datatypes/short_copy.hpp"

// What accumulates do to a window's memory. The caller makes them atomic, with the target's latch.
namespace weft::rma {

struct Update {
  Builtin op = Builtin::no_op;
  Basic item = Basic::byte;  // the predefined type of the data
};

// The old values go to `result`, and then `operand` is applied. Both have at most as many bytes as
// `target`, and may have none.
void apply(Update update, const Data& operand, const Data& result, const Data& target);
// Applies a packed operand.
void apply(Update update, std::span<const std::byte> operand, Strides target,
           BlockAllocator& blocks);

// One value of a predefined type, in transit.
using Cell = std::array<std::byte, longest_short_copy>;

// `result` may be one of the other buffers.
inline void compare_and_swap(const void* value, const void* expected, void* result, void* target,
                             std::size_t size) {
  const auto of_size = [&](std::size_t bytes) __attribute__((always_inline)) {
    Cell old;
    std::memcpy(old.data(), target, bytes);
    if (std::memcmp(old.data(), expected, bytes) == 0) std::memcpy(target, value, bytes);
    std::memcpy(result, old.data(), bytes);
  };
  // With a constant size, no function is called.
  size == 8 ? of_size(8) : size == 4 ? of_size(4) : of_size(size);
}

}  // namespace weft::rma
