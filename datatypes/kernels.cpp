#include <algorithm>
#include <type_traits>

#include "datatypes/reduce.hpp"
#include "datatypes/scalars.hpp"

namespace weft {
namespace {

using std::size_t;

template <Builtin Op, class T>
[[gnu::always_inline]] inline T combine(T a, T b) {
  using enum Builtin;
  // Narrow unsigned factors would be promoted to int, which may overflow.
  using Factor = std::conditional_t<std::is_unsigned_v<T> && sizeof(T) < 4, unsigned, T>;
  if constexpr (Op == max) return a > b ? a : b;
  if constexpr (Op == min) return a < b ? a : b;
  if constexpr (Op == sum) return static_cast<T>(a + b);
  if constexpr (Op == prod) return static_cast<T>(static_cast<Factor>(a) * b);
  if constexpr (Op == land) return static_cast<T>((a != 0) & (b != 0));
  if constexpr (Op == lor) return static_cast<T>((a != 0) | (b != 0));
  if constexpr (Op == lxor) return static_cast<T>((a != 0) != (b != 0));
  if constexpr (Op == band) return static_cast<T>(a & b);
  if constexpr (Op == bor) return static_cast<T>(a | b);
  if constexpr (Op == bxor) return static_cast<T>(a ^ b);
}

// An item is `Numbers` numbers of type T. `out` may equal an input, but no iteration reads what
// another writes, which is all that the vectoriser needs to be told.
template <Builtin Op, class T, size_t Numbers>
[[gnu::always_inline]] inline void loop(const void* a, const void* b, void* out, Count count) {
  const size_t numbers = static_cast<size_t>(count) * Numbers;
#pragma omp simd
  for (size_t i = 0; i < numbers; ++i) {
    store(combine<Op>(load<T>(a, i * sizeof(T)), load<T>(b, i * sizeof(T))), out, i * sizeof(T));
  }
}

template <Builtin Op, class T, size_t Numbers>
void portable(const void* a, const void* b, void* out, Count count) {
  loop<Op, T, Numbers>(a, b, out, count);
}

#ifdef __x86_64__
// Combines one vector of `Width` bytes.
template <Builtin Op, class T, size_t Width>
[[gnu::always_inline]] inline void combine_vector(const std::byte* a, const std::byte* b,
                                                  void* out) {
  // Through memcpy, GCC would load a real twice: as a number to compare, and as bits to choose.
  using Unaligned [[gnu::aligned(1), gnu::may_alias]] = T;
#pragma omp simd
  for (size_t i = 0; i < Width / sizeof(T); ++i) {
    static_cast<Unaligned*>(out)[i] = combine<Op, T>(reinterpret_cast<const Unaligned*>(a)[i],
                                                     reinterpret_cast<const Unaligned*>(b)[i]);
  }
}

// Stores that cross cache lines take twice as long, so the loop's are aligned. The first and the
// last vector overlap the loop's: they are computed before it changes an input, and stored after.
template <Builtin Op, class T, size_t Width>
[[gnu::always_inline]] inline void cover(const std::byte* a, const std::byte* b, std::byte* out,
                                         size_t bytes) {
  if (bytes < Width) {
    // In narrow vectors GCC swaps the operands of some sums, which changes the payload of a NaN.
    constexpr bool rounds = !std::is_integral_v<T> && (Op == Builtin::sum || Op == Builtin::prod);
    if constexpr (Width > 16 && !rounds) return cover<Op, T, Width / 2>(a, b, out, bytes);
    return loop<Op, T, 1>(a, b, out, static_cast<Count>(bytes / sizeof(T)));
  }
  using Vector [[gnu::vector_size(Width), gnu::aligned(1), gnu::may_alias]] = T;
  const size_t last_at = bytes - Width;
  Vector first;
  Vector last;
  combine_vector<Op, T, Width>(a, b, &first);
  combine_vector<Op, T, Width>(a + last_at, b + last_at, &last);
  const size_t skew = reinterpret_cast<std::uintptr_t>(out) % Width / sizeof(T) * sizeof(T);
  for (size_t at = Width - skew; at < last_at; at += Width) {
    combine_vector<Op, T, Width>(a + at, b + at, out + at);
  }
  *reinterpret_cast<Vector*>(out) = first;
  *reinterpret_cast<Vector*>(out + last_at) = last;
}

template <Builtin Op, class T, size_t Numbers, size_t Width>
[[gnu::always_inline]] inline void wide_loop(const void* a, const void* b, void* out, Count count) {
  cover<Op, T, Width>(static_cast<const std::byte*>(a), static_cast<const std::byte*>(b),
                      static_cast<std::byte*>(out),
                      static_cast<size_t>(count) * Numbers * sizeof(T));
}

template <Builtin Op, class T, size_t Numbers>
[[gnu::target("avx2")]] void avx2(const void* a, const void* b, void* out, Count count) {
  wide_loop<Op, T, Numbers, 32>(a, b, out, count);
}

template <Builtin Op, class T, size_t Numbers>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl")]] void avx512(const void* a, const void* b,
                                                                  void* out, Count count) {
  wide_loop<Op, T, Numbers, 64>(a, b, out, count);
}
#endif

template <Builtin Op, class T, size_t Numbers = 1>
Kernel elementwise([[maybe_unused]] Isa isa) {
#ifdef __x86_64__
  if constexpr (sizeof(T) <= 8 && (std::is_integral_v<T> || sizeof(T) >= 4)) {
    if (isa == Isa::avx512) return avx512<Op, T, Numbers>;
    if (isa == Isa::avx2) return avx2<Op, T, Numbers>;
  }
#endif
  return portable<Op, T, Numbers>;
}

// It has no vector forms, in which compilers fuse multiplications and so change the rounding.
template <class T>
void complex_product(const void* a, const void* b, void* out, Count count) {
  using Factor = std::conditional_t<sizeof(T) < sizeof(float), float, T>;
  for (size_t re = 0; re < static_cast<size_t>(count) * 2 * sizeof(T); re += 2 * sizeof(T)) {
    const size_t im = re + sizeof(T);
    const Factor a_re = load<T>(a, re);
    const Factor a_im = load<T>(a, im);
    const Factor b_re = load<T>(b, re);
    const Factor b_im = load<T>(b, im);
    store(static_cast<T>(a_re * b_re - a_im * b_im), out, re);
    store(static_cast<T>(a_re * b_im + a_im * b_re), out, im);
  }
}

// Members are moved one by one, because the padding is not the reduction's to read or write.
template <Builtin Op, class Value, class Index, bool InPlace = false>
void locate(const void* a, const void* b, void* out, Count count) {
  if constexpr (!InPlace) {
    if (out == b) return locate<Op, Value, Index, true>(a, b, out, count);
  }
  constexpr size_t half = std::max(sizeof(Value), sizeof(Index));
#pragma GCC unroll 2
  for (size_t at = 0; at < static_cast<size_t>(count) * 2 * half; at += 2 * half) {
    const auto u = load<Value>(a, at);
    const auto v = load<Value>(b, at);
    const auto i = load<Index>(a, at + half);
    const auto j = load<Index>(b, at + half);
    const bool first = (Op == Builtin::maxloc ? u > v : u < v) || (i < j && u == v);
    // An x87 number is stored all the same, which clears its padding.
    if (InPlace && !first && sizeof(Value) <= 8) continue;
    store(first ? u : v, out, at);
    store(first ? i : j, out, at + half);
  }
}

template <class Value, class Index = int>
Kernel pair_kernel(Builtin op) {
  if (op == Builtin::maxloc) return locate<Builtin::maxloc, Value, Index>;
  if (op == Builtin::minloc) return locate<Builtin::minloc, Value, Index>;
  return nullptr;
}

template <class T, Builtin... Ops>
Kernel among(Builtin op, Isa isa) {
  Kernel kernel = nullptr;
  ((kernel = op == Ops ? elementwise<Ops, T>(isa) : kernel), ...);
  return kernel;
}

// Only comparisons depend on the sign, so signed integers share the other kernels, and wrap.
// MPI_BYTE counts as unsigned, since programs built for Open MPI may do arithmetic on it.
template <class Signed, class Unsigned>
Kernel integer_kernel(Builtin op, Family family, Isa isa) {
  using enum Builtin;
  if (family == Family::logical) return among<Unsigned, land, lor, lxor>(op, isa);
  if (family == Family::signed_integer && (op == max || op == min)) {
    return among<Signed, max, min>(op, isa);
  }
  return among<Unsigned, max, min, sum, prod, land, lor, lxor, band, bor, bxor>(op, isa);
}

template <class T>
Kernel real_kernel(Builtin op, Isa isa) {
  return among<T, Builtin::max, Builtin::min, Builtin::sum, Builtin::prod>(op, isa);
}

template <class T>
Kernel floating_kernel(Builtin op, bool is_complex, Isa isa) {
  if (!is_complex) return real_kernel<T>(op, isa);
  if (op == Builtin::sum) return elementwise<Builtin::sum, T, 2>(isa);
  return op == Builtin::prod ? complex_product<T> : nullptr;
}

Kernel find_integer_kernel(Builtin op, const BasicInfo& info, Isa isa) {
  if (info.size == 1) return integer_kernel<std::int8_t, std::uint8_t>(op, info.family, isa);
  if (info.size == 2) return integer_kernel<std::int16_t, std::uint16_t>(op, info.family, isa);
  if (info.size == 4) return integer_kernel<std::int32_t, std::uint32_t>(op, info.family, isa);
  if (info.size == 8) return integer_kernel<std::int64_t, std::uint64_t>(op, info.family, isa);
  return integer_kernel<__int128, unsigned __int128>(op, info.family, isa);
}

Kernel find_ieee_kernel(Builtin op, const BasicInfo& info, Isa isa) {
  const bool is_complex = info.family == Family::complex;
  const int size = is_complex ? info.size / 2 : info.size;
  if (size == 2) return floating_kernel<Half>(op, is_complex, isa);
  if (size == 4) return floating_kernel<float>(op, is_complex, isa);
  if (size == 8) return floating_kernel<double>(op, is_complex, isa);
  return floating_kernel<Quad>(op, is_complex, isa);
}

Kernel find_pair_kernel(Builtin op, Basic basic) {
  if (basic == Basic::float_int) return pair_kernel<float>(op);
  if (basic == Basic::double_int) return pair_kernel<double>(op);
  if (basic == Basic::long_int) return pair_kernel<long>(op);
  if (basic == Basic::two_int || basic == Basic::two_integer) return pair_kernel<int>(op);
  if (basic == Basic::short_int) return pair_kernel<short>(op);
  if (basic == Basic::long_double_int) return pair_kernel<long double>(op);
  if (basic == Basic::two_real) return pair_kernel<float, float>(op);
  if (basic == Basic::two_double_precision) return pair_kernel<double, double>(op);
  return nullptr;
}

}  // namespace

Isa best_isa() {
#ifdef __x86_64__
  __builtin_cpu_init();
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    return Isa::avx512;
  }
  if (__builtin_cpu_supports("avx2")) return Isa::avx2;
#endif
  return Isa::portable;
}

Kernel find_kernel(Builtin op, Basic basic, Isa isa) {
  const BasicInfo& info = info_of(basic);
  switch (info.family) {
    case Family::signed_integer:
    case Family::unsigned_integer:
    case Family::logical:
    case Family::byte:
      return find_integer_kernel(op, info, isa);
    case Family::real:
    case Family::complex:
      return find_ieee_kernel(op, info, isa);
    case Family::long_real:
    case Family::long_complex:
      return floating_kernel<long double>(op, info.family == Family::long_complex, isa);
    case Family::brain_real:
      return real_kernel<BrainFloat>(op, isa);
    case Family::pair:
      return find_pair_kernel(op, basic);
    case Family::opaque:
    case Family::marker:
      break;
  }
  return nullptr;
}

}  // namespace weft
