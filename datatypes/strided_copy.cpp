#include "datatypes/strided_copy.hpp"

#include <algorithm>
#include <array>

#ifdef __x86_64__
#include <immintrin.h>
#endif

namespace weft {

#ifdef __x86_64__
namespace {

constexpr Count word = 4;

// Covers each block with vectors, the last of which may overlap the one before.
template <Count Width>
[[gnu::always_inline]] inline void cover_blocks(Strided to, Strided from, Count count, Count size) {
  using Vector [[gnu::vector_size(Width), gnu::aligned(1), gnu::may_alias]] = char;
  const auto move = [&](Count block, Count at) __attribute__((always_inline)) {
    // Volatile, or the compiler would turn the loop into a call of memcpy.
    *reinterpret_cast<volatile Vector*>(to[block] + at) =
        *reinterpret_cast<const Vector*>(from[block] + at);
  };
  if (size == Width) {
#pragma GCC unroll 4
    for (Count block = 0; block < count; ++block) move(block, 0);
    return;
  }
  for (Count block = 0; block < count; ++block) {
    for (Count at = 0; at < size - Width; at += Width) move(block, at);
    move(block, size - Width);
  }
}

[[gnu::target("avx2")]] void cover_by_32(Strided to, Strided from, Count count, Count size) {
  cover_blocks<32>(to, from, count, size);
}

[[gnu::target("avx512f")]] void cover_by_64(Strided to, Strided from, Count count, Count size) {
  cover_blocks<64>(to, from, count, size);
}

// Moves at once all the small blocks that lie within `Loads` vectors of the source and `Stores` of
// the target. Either side may have gaps.
template <Count Loads, Count Stores>
[[gnu::target("avx512f")]] Count sift_blocks(Strided to, Strided from, Count count, Count size) {
  const Count together =
      1 + std::min((64 * Loads - size) / from.stride, (64 * Stores - size) / to.stride);
  std::array<int, 32> order{};  // for each word of the target, its place in the source
  unsigned read = 0;
  unsigned written = 0;
  for (Count block = 0; block < together; ++block) {
    for (Count at = 0; at < size; at += word) {
      const Count source = (block * from.stride + at) / word;
      const Count target = (block * to.stride + at) / word;
      order[target] = static_cast<int>(source);
      read |= 1U << source;
      written |= 1U << target;
    }
  }
  const __m512i orders[] = {_mm512_loadu_si512(order.data()), _mm512_loadu_si512(&order[16])};
  const Count whole = count / together * together;
  // Masked loads alone keep too few lines on their way from a distant cache.
  const Count ahead = 24 * together;
  for (Count block = 0; block < whole; block += together) {
    __m512i loaded[Loads];
    for (Count part = 0; part < Loads; ++part) {
      __builtin_prefetch(displace(from[block + ahead], 64 * part));
      loaded[part] = _mm512_maskz_loadu_epi32(static_cast<__mmask16>(read >> 16 * part),
                                              displace(from[block], 64 * part));
    }
    for (Count part = 0; part < Stores; ++part) {
      __builtin_prefetch(displace(to[block + ahead], 64 * part));
      _mm512_mask_storeu_epi32(
          displace(to[block], 64 * part), static_cast<__mmask16>(written >> 16 * part),
          _mm512_permutex2var_epi32(loaded[0], orders[part], loaded[Loads - 1]));
    }
  }
  return whole;
}

}  // namespace

Count copy_strided_widely(Strided to, Strided from, Count count, Count size, Isa isa) {
  // Beyond this, memcpy's call costs nothing to speak of.
  constexpr Count longest_covered = 512;
  if (isa == Isa::portable || size > longest_covered) return 0;
  if (size >= 32) {
    (isa == Isa::avx512 && size >= 64 ? cover_by_64 : cover_by_32)(to, from, count, size);
    return count;
  }
  // AVX2's masked stores are slower than plain ones on many processors.
  const auto is_close = [&](Count stride) {
    return stride >= size && stride % word == 0 && 2 * stride + size <= 64;
  };
  const bool sifts =
      isa == Isa::avx512 && size % word == 0 && is_close(to.stride) && is_close(from.stride);
  if (!sifts || size == 0) return 0;
  return (from.stride > to.stride ? sift_blocks<2, 1> : sift_blocks<1, 2>)(to, from, count, size);
}
#else
Count copy_strided_widely(Strided /*to*/, Strided /*from*/, Count /*count*/, Count /*size*/,
                          Isa /*isa*/) {
  return 0;
}
#endif

}  // namespace weft
