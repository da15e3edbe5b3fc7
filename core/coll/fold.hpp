#pragma once

#include <span>

#include "core/coll/executor.hpp"

namespace weft::coll {

// A reduction that takes an operand's pieces where they arrive, which saves their copy. A piece
// that it does not take goes to the operand's buffer, and so do all later ones.
class Fold {
 public:
  // The reduction is plain.
  explicit Fold(const Arrival& arrival) : rest_(arrival) {}

  // The piece starts `offset` bytes into the operand. Returns whether it was taken.
  bool take(Count offset, std::span<const std::byte> piece) {
    const Count size = std::ssize(piece);
    const Count item = rest_.how.type().size();
    if (offset != taken_ || size % item != 0) return false;
    const auto operand = [&](const void* at) { return at == rest_.buffer ? piece.data() : at; };
    rest_.how.op->apply(operand(rest_.left), operand(rest_.right), rest_.out, size / item,
                        *rest_.how.datatype);
    rest_ = {rest_.how,
             displace(rest_.buffer, size),
             displace(rest_.left, size),
             displace(rest_.right, size),
             displace(rest_.out, size),
             rest_.count - size / item};
    taken_ += size;
    return true;
  }

  // What has not been reduced.
  const Arrival& rest() const { return rest_; }

 private:
  Arrival rest_;
  Count taken_ = 0;
};

}  // namespace weft::coll
