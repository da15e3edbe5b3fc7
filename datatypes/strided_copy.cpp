#include "datatypes/strided_copy.hpp"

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

// Moves all the small blocks that lie within one vector at once. Either side may have gaps.
[[gnu::target("avx512f")]] Count sift_blocks(Strided to, Strided from, Count count, Count size) {
  const Count together = (64 - size) / std::max(to.stride, from.stride) + 1;
  const auto words_of = [&](Count stride) {
    unsigned mask = 0;
    for (Count block = 0; block < together; ++block) {
      mask |= ((1U << size / word) - 1) << block * stride / word;
    }
    return static_cast<__mmask16>(mask);
  };
  const __mmask16 read = words_of(from.stride);
  const __mmask16 written = words_of(to.stride);
  const __m512i places = _mm512_set_epi32(15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0);
  const __m512i order =
      _mm512_maskz_expand_epi32(written, _mm512_maskz_compress_epi32(read, places));
  const Count whole = count / together * together;
  // Masked loads alone keep too few lines on their way from a distant cache.
  const Count ahead = 48 * together;
#pragma GCC unroll 2
  for (Count block = 0; block < whole; block += together) {
    const Count coming = std::min(block + ahead, whole - 1);
    __builtin_prefetch(from[coming]);
    __builtin_prefetch(to[coming]);
    const __m512i loaded = _mm512_maskz_loadu_epi32(read, from[block]);
    _mm512_mask_storeu_epi32(to[block], written,
                             _mm512_maskz_permutexvar_epi32(written, order, loaded));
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
  return sifts && size > 0 ? sift_blocks(to, from, count, size) : 0;
}
#else
Count copy_strided_widely(Strided /*to*/, Strided /*from*/, Count /*count*/, Count /*size*/,
                          Isa /*isa*/) {
  return 0;
}
#endif

}  // namespace weft
