#include "core/object/op.hpp"

#include <algorithm>

#include "datatypes/scratch.hpp"

namespace weft {

void Op::check(const Datatype& datatype) const {
  if (!builtin_) return;
  if (!is_one_sided(*builtin_) && can_reduce(*builtin_, datatype.type())) [[likely]]
    return;
  const char* name = name_of(*builtin_);
  if (is_one_sided(*builtin_)) fail(ErrorClass::op, "{} is only for one-sided calls", name);
  if (const auto basic = datatype.type().basic()) {
    fail(ErrorClass::op, "{} is not defined for {}", name, info_of(*basic).name);
  }
  fail(ErrorClass::op, "{} is not defined for a datatype that mixes predefined types", name);
}

void Op::apply(const void* a, const void* b, void* out, Count count,
               const Datatype& datatype) const {
  const Type& type = datatype.type();
  if (builtin_) return reduce(*builtin_, a, b, out, count, type);
  if (out == b) return call(a, out, count, datatype);

  // The user's function overwrites its right operand, so that is copied first.
  const Data right = describe(b, count, type);
  if (out != a) {
    copy(right, describe(out, count, type), right.bytes);
    return call(a, out, count, datatype);
  }
  Scratch scratch(count, type);
  copy(right, scratch.data(), right.bytes);
  call(a, scratch.buffer(), count, datatype);
  copy(scratch.data(), describe(out, count, type), right.bytes);
}

void Op::call(const void* in, void* inout, Count count, const Datatype& datatype) const {
  // The function may free both.
  const Ref<Datatype> named(const_cast<Datatype*>(&datatype));
  const Ref<const Op> self(this);
  for (Count done = 0; done < count;) {
    const Count piece = std::min(count - done, max_count_);
    const Count offset = done * datatype.type().extent();
    function_(displace(in, offset), displace(inout, offset), piece, *named);
    done += piece;
  }
}

}  // namespace weft
