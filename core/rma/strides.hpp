#pragma once

#include <cstdint>
#include <span>

#include "datatypes/data.hpp"

// Where an operation's bytes lie in its target, in a form that another process can follow without
// the datatype.
namespace weft::rma {

// `count` runs of `length` bytes, `step` bytes apart. Neither number is 0.
struct Stride {
  static Stride of(const void* start, Count length) {
    return {reinterpret_cast<Count>(start), 0, static_cast<std::int32_t>(length), 1};
  }

  std::byte* run(Count index) const { return displace(displace(nullptr, address), index * step); }
  Count bytes() const { return Count{length} * count; }

  Count address;
  Count step;
  std::int32_t length;
  std::int32_t count;
};
using Strides = std::span<const Stride>;

inline constexpr Count longest_piece = 1 << 30;

struct Piece {
  Strides strides;
  Count bytes;
};

// As many whole items of `data`, from `offset` on, as fit `room` and `most_bytes`, which is at most
// `longest_piece`.
Piece list_strides(const Data& data, Count offset, Count most_bytes, Count item_size,
                   std::span<Stride> room);

Count runs_in(Strides strides);

// Calls `visit(start, length)` for the runs that hold the first `bytes` bytes.
void for_each_run(Strides strides, Count bytes, const auto& visit) {
  for (const Stride& stride : strides) {
    for (Count index = 0; index < stride.count && bytes > 0; ++index, bytes -= stride.length) {
      visit(stride.run(index), std::min<Count>(stride.length, bytes));
    }
  }
}

// Both move the first `bytes` bytes of strides in this process.
void gather(Strides from, std::byte* to, Count bytes);
void scatter(const std::byte* from, Strides to, Count bytes);

}  // namespace weft::rma
