// Who owns what. A value of all zero bytes owns nothing, and whoever builds a value keeps it fit
// for `release` at every step, so that a failure half-way leaks nothing.
#pragma once

#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <new>
#include <type_traits>

#include "datatypes/dss/types.hpp"

namespace weft::dss {

template <class T>
T* allocate(size_t count = 1) {
  if (count == 0) return nullptr;
  auto* block = static_cast<T*>(std::malloc(count * sizeof(T)));
  if (!block) throw std::bad_alloc();
  return block;
}

template <class T>
T* allocate_zeroed(size_t count = 1) {
  T* block = allocate<T>(count);
  // Hidden from the compiler, which would join the two calls into calloc: that is several times
  // slower for small blocks, since glibc's skips the thread's cache.
  asm("" : "+r"(block));
  if (block) std::memset(static_cast<void*>(block), 0, count * sizeof(T));
  return block;
}

template <class T>
T* duplicate(const T* values, size_t count) {
  T* block = allocate<T>(count);
  if (block) std::memcpy(block, values, count * sizeof(T));
  return block;
}

inline char* duplicate(const char* text) {
  return text ? duplicate(text, std::strlen(text) + 1) : nullptr;
}

// Each frees what an element owns, and leaves its pointers null.
template <class T>
requires(!std::is_pointer_v<T>) void release(T& /*plain*/) {}
void release(char*& text);
void release(weft_dss_envar& envar);
void release(weft_dss_byte_object*& object);
void release(weft_dss_pstat*& stat);
void release(weft_dss_node_stat*& stat);
void release(weft_dss_value*& value);
void release(weft_dss_buffer*& buffer);

// Releases an element when its scope ends, unless `keep` was called.
template <class T>
class Owned {
 public:
  Owned() = default;
  Owned(const Owned&) = delete;
  Owned& operator=(const Owned&) = delete;
  ~Owned() {
    if (!kept_) release(element_);
  }

  T& operator*() { return element_; }
  T keep() {
    kept_ = true;
    return element_;
  }

 private:
  T element_{};
  bool kept_ = false;
};

// The element behind the `value` argument of copy, compare and print.
template <class T>
T element_at(const void* value) {
  if constexpr (std::is_pointer_v<T>)
    return static_cast<T>(const_cast<void*>(value));
  else
    return *static_cast<const T*>(value);
}

}  // namespace weft::dss
