#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "datatypes/basic.hpp"
#include "datatypes/count.hpp"

namespace weft {

class Type;
struct Data;

// The predefined operations.
enum class Builtin : std::uint8_t {
  max,
  min,
  sum,
  prod,
  land,
  band,
  lor,
  bor,
  lxor,
  bxor,
  minloc,
  maxloc,
  replace,
  no_op,
};
inline constexpr std::size_t builtin_count = static_cast<std::size_t>(Builtin::no_op) + 1;

const char* name_of(Builtin op);

// These two do no arithmetic: `replace` gives its left operand, and `no_op` its right one.
inline bool is_one_sided(Builtin op) { return op == Builtin::replace || op == Builtin::no_op; }

// out[i] = a[i] op b[i] over arrays of a predefined type, at any alignment. `out` may be `a` or
// `b`. Integers wrap.
using Kernel = void (*)(const void* a, const void* b, void* out, Count count);

// Instruction sets, each a superset of the one before. All of them give the same bits,
// except for which of two NaNs lends its payload to the result.
enum class Isa : std::uint8_t { portable, avx2, avx512 };
Isa best_isa();

// Null where the operation is not defined for the type, and for the one-sided operations.
Kernel find_kernel(Builtin op, Basic basic, Isa isa);
// Also null until `find_kernel` has been asked for it.
inline Kernel& found_kernel(Builtin op, Basic basic) {
  static constinit std::array<std::array<Kernel, builtin_count>, basic_count> found{};
  return found[static_cast<std::size_t>(basic)][static_cast<std::size_t>(op)];
}
inline Kernel find_kernel(Builtin op, Basic basic) {
  Kernel& kernel = found_kernel(op, basic);
  if (kernel == nullptr) [[unlikely]] {
    kernel = find_kernel(op, basic, best_isa());
  }
  return kernel;
}

// Arithmetic needs data of one predefined type that has a kernel; `replace` and `no_op` take any.
bool can_reduce(Builtin op, const Type& type);

// As a Kernel, over `count` copies of a type that `can_reduce`. Gaps in `out` are left alone.
void reduce(Builtin op, const void* a, const void* b, void* out, Count count, const Type& type);

// inout = in op inout for as many values as `in` has, where the two have layouts of their own. The
// operation has a kernel for `basic`.
void reduce_into(Builtin op, Basic basic, const Data& in, Data inout);

}  // namespace weft
