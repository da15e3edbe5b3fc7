#pragma once

#include <span>

#include "datatypes/type.hpp"

namespace weft {

// Adjacent data bytes. The displacement counts from the address of the buffer.
struct Run {
  Count end() const { return displacement + length; }

  Count displacement;
  Count length;
};

// The runs that hold bytes [offset, offset + n) of the data of copies of `type`, in the order of
// the signature, with neighbours joined. Returns the part of `room` that was filled. If the room
// ran out, the lengths add up to less than `n`, and the caller goes on from there.
std::span<Run> list_runs(const Type& type, Count offset, Count n, std::span<Run> room);

}  // namespace weft
