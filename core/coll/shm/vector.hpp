#pragma once

#include <span>

#include "core/coll/operations.hpp"
#include "core/coll/shm/fan_in.hpp"

namespace weft::coll::shm {

// The operands of a reduction as an array of one predefined type, which is how they lie in shared
// memory.
class Vector {
 public:
  // The same on every rank of a correct call.
  static bool can_hold(const Reduction& how) {
    const Type& type = how.type();
    return how.op->builtin() && type.basic() &&
           (type.name() || predefined(*type.basic()).contiguous());
  }

  explicit Vector(const Operands& call);

  Count count() const { return count_; }
  Count item_bytes() const { return item_.extent(); }

  // These two move `count` items, from the item `first` of the call's buffer on.
  void read(Count first, Count count, std::byte* to) const;
  void write(Count first, Count count, const std::byte* from) const;

  // Combines `count` items of each child's operand, in the order of the children's tree.
  void combine(std::span<const FanIn::Child> children, const std::byte* const* operands,
               std::byte* out, Count count) const;

 private:
  const Operands& call_;
  const Type& item_;
  Kernel kernel_;
  Count count_;
};

}  // namespace weft::coll::shm
