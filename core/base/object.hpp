#pragma once

#include <cstdint>

#include "core/base/immortal.hpp"
#include "core/base/slab.hpp"
#include "datatypes/counted.hpp"

namespace weft {

// Indices below this one are for the predefined objects of a kind.
inline constexpr Index first_dynamic_index = 256;

// Picks the constructor of a predefined object.
struct Predefined {
  Index index;
};

// Base of everything that a program names by a handle; `Base` is Counted or derives from it.
//
// An object keeps its index for life, but `find` sees it only while the program holds a handle to
// it. Handles together hold one reference. The bindings count handles; the rest of the engine
// holds `Ref<T>`.
//
// A predefined object is made with `new T(Predefined{index}, ...)` and is never freed. A kind may
// make them on first use, by hiding `make_predefined`.
template <class T, class Base = Counted>
class Object : public Base {
 public:
  static T* find(Index index) { return static_cast<T*>(slab_->find(index)); }

  // Above every index in use.
  static Index bound() { return slab_->bound(); }

  // Makes the missing predefined object of this index, or returns null if there is none.
  static T* make_predefined(Index /*index*/) { return nullptr; }

  static T* find_or_make(Index index) {
    T* object = find(index);
    if (object != nullptr) [[likely]]
      return object;
    return index < first_dynamic_index ? T::make_predefined(index) : nullptr;
  }

  Index index() const { return index_; }
  bool is_predefined() const { return index_ < first_dynamic_index; }
  std::uint32_t handles() const { return handles_; }

  void add_handle() {
    if (is_predefined() || handles_++ > 0) return;
    intrusive_ptr_add_ref(this);
    slab_->place(index_, this);
  }

  // May destroy the object.
  void drop_handle() {
    if (is_predefined() || handles_ == 0 || --handles_ > 0) return;
    slab_->place(index_, nullptr);
    intrusive_ptr_release(this);
  }

  // Makes a predefined object's handle invalid. Operations under way may still refer to it.
  void retire() { slab_->place(index_, nullptr); }

  ~Object() override {
    if (is_predefined()) {
      slab_->place(index_, nullptr);  // Only a constructor that throws gets here.
    } else {
      slab_->remove(index_);
    }
  }

 protected:
  Object() : index_(slab_->add(nullptr)) {}

  explicit Object(Predefined predefined) : index_(predefined.index), handles_(1) {
    intrusive_ptr_add_ref(this);
    slab_->place(index_, this);
  }

 private:
  static inline constinit Immortal<Slab<Object>> slab_{first_dynamic_index};

  Index index_;
  std::uint32_t handles_ = 0;
};

// Makes an object's handle valid for the length of a user's callback, even if the program has
// already freed it.
template <class T>
class Lent {
 public:
  explicit Lent(T& object) : object_(&object) { object_->add_handle(); }
  ~Lent() { object_->drop_handle(); }
  Lent(const Lent&) = delete;
  Lent& operator=(const Lent&) = delete;

 private:
  Ref<T> object_;
};

}  // namespace weft
