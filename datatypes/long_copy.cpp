#include "datatypes/long_copy.hpp"

#include <algorithm>
#include <cstring>

#ifdef __x86_64__
#include <emmintrin.h>
#endif

namespace weft {
namespace {

constexpr std::size_t line = 64;

using Vector16 [[gnu::vector_size(16)]] = long long;
using Vector32 [[gnu::vector_size(32)]] = long long;
using Vector64 [[gnu::vector_size(64)]] = long long;

// In each of these, `to` is aligned to a cache line and `size` is whole lines.
using LineCopy = void (*)(std::byte* to, const std::byte* from, std::size_t size);

// The stores are written out, or the compiler would turn the loop into a call of memcpy.
template <class Vector, bool Streaming>
[[gnu::always_inline]] inline void copy_lines(std::byte* to, const std::byte* from,
                                              std::size_t size) {
  constexpr std::size_t width = sizeof(Vector);
  for (std::size_t done = 0; done < size; done += line) {
#pragma GCC unroll 4
    for (std::size_t part = 0; part < line; part += width) {
      Vector value;
      std::memcpy(&value, from + done + part, width);
      auto* place = reinterpret_cast<Vector*>(to + done + part);
      if constexpr (!Streaming) {
        *static_cast<volatile Vector*>(place) = value;
      } else {
#if defined(__clang__)
        __builtin_nontemporal_store(value, place);
#elif defined(__x86_64__)
        if constexpr (width == 16) asm("movntdq %1, %0" : "=m"(*place) : "x"(value));
        if constexpr (width > 16) asm("vmovntdq %1, %0" : "=m"(*place) : "v"(value));
#else
        *static_cast<volatile Vector*>(place) = value;
#endif
      }
    }
  }
}

template <bool Streaming>
void portable_lines(std::byte* to, const std::byte* from, std::size_t size) {
  copy_lines<Vector16, Streaming>(to, from, size);
}

#ifdef __x86_64__
template <bool Streaming>
[[gnu::target("avx2")]] void avx2_lines(std::byte* to, const std::byte* from, std::size_t size) {
  copy_lines<Vector32, Streaming>(to, from, size);
}

template <bool Streaming>
[[gnu::target("avx512f")]] void avx512_lines(std::byte* to, const std::byte* from,
                                             std::size_t size) {
  copy_lines<Vector64, Streaming>(to, from, size);
}
#endif

template <bool Streaming>
LineCopy line_copy([[maybe_unused]] Isa isa) {
#ifdef __x86_64__
  if (isa == Isa::avx512) return avx512_lines<Streaming>;
  if (isa == Isa::avx2) return avx2_lines<Streaming>;
#endif
  return portable_lines<Streaming>;
}

}  // namespace

void long_copy(std::byte* to, const std::byte* from, std::size_t size, Stores stores, Isa isa) {
  if (stores == Stores::library) return copy_bytes(to, from, size);
  const std::size_t head = std::min(size, -reinterpret_cast<std::uintptr_t>(to) % line);
  const std::size_t whole = (size - head) / line * line;
  std::memcpy(to, from, head);
  const bool streaming = stores == Stores::streaming;
  (streaming ? line_copy<true>(isa) : line_copy<false>(isa))(to + head, from + head, whole);
  std::memcpy(to + head + whole, from + head + whole, size - head - whole);
#ifdef __x86_64__
  if (streaming) _mm_sfence();
#endif
}

void long_copy(std::byte* to, const std::byte* from, std::size_t size, Stores stores) {
  static const Isa isa = best_isa();
  long_copy(to, from, size, stores, isa);
}

bool has_weak_string_move() {
#ifdef __x86_64__
  __builtin_cpu_init();
  return __builtin_cpu_is("amdfam19h");
#else
  return false;
#endif
}

Stores stores_for(Count size, bool weak_string_move) {
  if (size > longest_cached) return Stores::streaming;
  return weak_string_move ? Stores::vector : Stores::library;
}

void copy_with_vectors(void* to, const void* from, std::size_t size) {
  long_copy(static_cast<std::byte*>(to), static_cast<const std::byte*>(from), size, Stores::vector);
}

}  // namespace weft
