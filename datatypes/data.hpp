#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "datatypes/copy_bytes.hpp"
#include "datatypes/type.hpp"

namespace weft {

// Adds as integers, because `base` may be MPI_BOTTOM or lie outside the object that is meant.
inline std::byte* displace(const void* base, Count displacement) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(base) +
                                      static_cast<std::uintptr_t>(displacement));
}

// A buffer, seen as the sequence of its data bytes. It owns nothing: whoever keeps one beyond the
// call that gave it holds a Ref to `layout`.
struct Data {
  std::byte* base = nullptr;
  Count bytes = 0;
  // Null when the bytes are one run that starts at `base`.
  const Type* layout = nullptr;

  // Both take any range within [0, bytes), and neither allocates nor throws.
  void read(Count offset, void* out, Count n) const;
  void write(Count offset, const void* in, Count n) const;
};
static_assert(sizeof(Data) == 24);

// Move bytes [offset, offset + n) of the data of copies of `type` that start at `base`.
void pack(const Type& type, const void* base, Count offset, void* out, Count n) noexcept;
void unpack(const Type& type, void* base, Count offset, const void* in, Count n) noexcept;

inline void Data::read(Count offset, void* out, Count n) const {
  if (layout != nullptr) [[unlikely]] {
    pack(*layout, base, offset, out, n);
  } else if (n > 0) {
    copy_bytes(out, base + offset, static_cast<std::size_t>(n));
  }
}

inline void Data::write(Count offset, const void* in, Count n) const {
  if (layout != nullptr) [[unlikely]] {
    unpack(*layout, base, offset, in, n);
  } else if (n > 0) {
    copy_bytes(base + offset, in, static_cast<std::size_t>(n));
  }
}

inline Data raw_bytes(const void* buffer, Count bytes) {
  return {static_cast<std::byte*>(const_cast<void*>(buffer)), bytes, nullptr};
}

[[noreturn, gnu::cold]] void fail_too_much_data(Count count, Count size);

// The size of the data in `count` copies of `type`.
inline Count packed_size(Count count, const Type& type) {
  Count bytes = 0;
  if (__builtin_mul_overflow(count, type.size(), &bytes)) fail_too_much_data(count, type.size());
  return bytes;
}

// `count` is not negative.
inline Data describe(const void* buffer, Count count, const Type& type) {
  const Count bytes = packed_size(count, type);
  if (type.contiguous() || count == 0 || (count == 1 && type.single_run())) [[likely]] {
    return {displace(buffer, type.true_lb()), bytes, nullptr};
  }
  return {displace(buffer, 0), bytes, &type};
}

// Copies the first `bytes` data bytes, which both sides have. The sides do not overlap, or are the
// same.
void copy(const Data& from, const Data& to, Count bytes);

// The memory that the data of `count` copies of `type` touches, relative to the buffer's address.
// A scratch buffer for them is `length` bytes, and is addressed as `displace(scratch, -offset)`.
struct Footprint {
  Count offset;
  Count length;
};
Footprint footprint(Count count, const Type& type);

}  // namespace weft
