#pragma once

#include <cstddef>
#include <new>

namespace weft {

// Lets `new (Trailer{bytes}) T` put an object and its arrays in one allocation. Programs make
// datatypes for single calls, and each allocation would show.
struct Trailer {
  std::size_t bytes;
};

template <class T>
struct WithTrailer {
  static void* operator new(std::size_t size, Trailer trailer) {
    return ::operator new(size + trailer.bytes);
  }
  static void operator delete(void* block) { ::operator delete(block); }

 protected:
  // Items are trivial, and their size is a multiple of their alignment and T's.
  template <class Item>
  Item* trailer(std::size_t offset = 0) {
    return reinterpret_cast<Item*>(reinterpret_cast<std::byte*>(static_cast<T*>(this) + 1) +
                                   offset);
  }
};

}  // namespace weft
