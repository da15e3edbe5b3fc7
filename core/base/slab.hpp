#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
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

  // Needs no lock against changes to other numbers.
  T* find(Index index) const { return index < bound() ? slot(index) : nullptr; }
  Index bound() const { return bound_.load(std::memory_order_acquire); }

  Index add(T* object) {
    if (vacancies_ == 0) [[unlikely]]
      grow();
    const Index index = vacant_[--vacancies_];
    slot(index) = object;
    return index;
  }

  void remove(Index index) {
    slot(index) = nullptr;
    vacant_[vacancies_++] = index;
  }

  // Sets what `find` answers for a number that `add` gave out.
  void replace(Index index, T* object) { slot(index) = object; }
  // The same, for a reserved number too.
  void place(Index index, T* object) {
    make_reserved_slots();
    slot(index) = object;
  }

 private:
  T*& slot(Index index) const { return slots_.load(std::memory_order_acquire)[index]; }

  void make_reserved_slots() {
    if (bound() < reserved_) extend_to(reserved_);
  }

  [[gnu::noinline]] void grow() {
    make_reserved_slots();
    const Index index = bound();
    if (index == Index{1} << index_bits) {
      fail(ErrorClass::no_mem, "more than {} objects of one kind are in use", index);
    }
    vacant_.push_back(0);
    extend_to(index + 1);
    vacant_[vacancies_++] = index;
  }

  void extend_to(Index end) {
    if (tables_.empty() || tables_.back().size() < end) {
      T** wider = tables_.emplace_back(std::bit_ceil(end)).data();
      std::copy_n(slots_.load(), bound(), wider);
      slots_.store(wider, std::memory_order_release);
    }
    bound_.store(end, std::memory_order_release);
  }

  // The last is `slots_`. The others stay, since a thread may still be reading one.
  std::vector<std::vector<T*>> tables_;
  std::atomic<T**> slots_ = nullptr;
  std::vector<Index> vacant_;  // has room for every number, so that `remove` cannot fail
  Index vacancies_ = 0;
  std::atomic<Index> bound_ = 0;
  Index reserved_;
};

}  // namespace weft
