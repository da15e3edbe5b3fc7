#pragma once

#include <cstdint>
#include <vector>

#include "core/base/error.hpp"

namespace weft {

// A handle of any ABI is made from an object's kind and this number.
using Index = std::uint32_t;
inline constexpr int index_bits = 26;

// Numbers objects, so that a handle resolves, and is checked, without hashing. It does not own
// them. The first `reserved` numbers are given out by `place` alone. Construction allocates
// nothing, so a global slab can be `constinit`.
template <class T>
class Slab {
 public:
  constexpr explicit Slab(Index reserved = 0) : reserved_(reserved) {}

  T* find(Index index) const { return index < bound_ ? slots_[index] : nullptr; }
  Index bound() const { return bound_; }

  Index add(T* object) {
    if (vacancies_ == 0) [[unlikely]]
      grow();
    const Index index = vacant_[--vacancies_];
    slots_[index] = object;
    return index;
  }

  void remove(Index index) {
    slots_[index] = nullptr;
    vacant_[vacancies_++] = index;
  }

  // Sets what `find` answers for a number that `add` gave out.
  void replace(Index index, T* object) { slots_[index] = object; }
  // The same, for a reserved number too.
  void place(Index index, T* object) {
    make_reserved_slots();
    slots_[index] = object;
  }

 private:
  void make_reserved_slots() {
    if (bound_ >= reserved_) return;
    slots_.resize(reserved_);
    bound_ = reserved_;
  }

  [[gnu::noinline]] void grow() {
    make_reserved_slots();
    if (bound() == Index{1} << index_bits) {
      fail(ErrorClass::no_mem, "more than {} objects of one kind are in use", bound());
    }
    vacant_.push_back(0);
    slots_.push_back(nullptr);
    vacant_[vacancies_++] = bound_++;
  }

  std::vector<T*> slots_;
  std::vector<Index> vacant_;  // has room for every number, so that `remove` cannot fail
  Index vacancies_ = 0;
  Index bound_ = 0;  // the size of `slots_`, which is quicker to read here
  Index reserved_;
};

}  // namespace weft
