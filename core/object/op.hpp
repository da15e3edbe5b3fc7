#pragma once

#include <optional>

#include "core/object/callback.hpp"
#include "core/object/datatype.hpp"
#include "datatypes/reduce.hpp"

namespace weft {

// A reduction operation. The index of a predefined one is its Builtin.
class Op : public Object<Op> {
 public:
  // inout[i] = in[i] op inout[i]
  using Function = Callback<void(const void* in, void* inout, Count count, Datatype&)>;

  // `max_count` is the most that the function's count parameter holds.
  Op(Function function, bool commutative, Count max_count)
      : function_(function), max_count_(max_count), commutative_(commutative) {}
  explicit Op(Builtin builtin) : builtin_(builtin), commutative_(!is_one_sided(builtin)) {}

  std::optional<Builtin> builtin() const { return builtin_; }
  bool commutative() const { return commutative_; }

  // Whether a reduction needs no check of this pair. It needs no lock.
  bool is_known_to_suit(const Datatype& datatype) const {
    return !builtin_ || datatype.is_known_to_suit(*builtin_);
  }
  // Throws unless a reduction may apply this operation to the datatype. MPI_REPLACE and MPI_NO_OP
  // never pass: they are for one-sided calls.
  void check(const Datatype& datatype) const;

  // out[i] = a[i] op b[i], where `out` may be `a` or `b`. A user's function runs with the engine
  // lock released.
  void apply(const void* a, const void* b, void* out, Count count, const Datatype& datatype) const;
  void apply(const void* in, void* inout, Count count, const Datatype& datatype) const {
    apply(in, inout, inout, count, datatype);
  }

 private:
  void call(const void* in, void* inout, Count count, const Datatype& datatype) const;

  std::optional<Builtin> builtin_;
  Function function_;
  Count max_count_ = 0;
  bool commutative_;
};

}  // namespace weft
