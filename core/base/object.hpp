#pragma once

#include <cstdint>

#include "core/base/slab.hpp"
#include "datatypes/counted.hpp"

namespace weft {

// Indices below this one are for the predefined objects of a kind.
inline constexpr Index first_dynamic_index = 256;
inline constexpr Index no_index = ~Index{0};

// The objects of one kind that the program has handles to. The ABI layer has one for each kind.
template <class T>
struct HandleTable : Slab<T> {
  constexpr HandleTable() : Slab<T>(first_dynamic_index) {}
};

// Base of everything that a program names by a handle; `Base` is Counted or derives from it.
//
// An object gets its index with its first handle and keeps it for life, but the table shows it only
// while the program holds a handle to it. Handles together hold one reference. The bindings count
// handles; the rest of the engine holds `Ref<T>`.
template <class T, class Base = Counted>
class Object : public Base {
 public:
  using Table = HandleTable<T>;

  Index index() const { return index_; }
  bool is_predefined() const { return index_ < first_dynamic_index; }
  std::uint32_t handles() const { return handles_; }

  // Gives it a handle that is never freed.
  void predefine(Table& table, Index index) {
    table_ = &table;
    index_ = index;
    show();
  }

  void add_handle(Table& table) {
    if (table_ == nullptr) {
      index_ = table.add(nullptr);
      table_ = &table;
    }
    if (handles_ == 0) return show();
    if (!is_predefined()) ++handles_;
  }

  // May destroy the object.
  void drop_handle() {
    if (is_predefined() || handles_ == 0 || --handles_ > 0) return;
    retire();
    intrusive_ptr_release(this);
  }

  // Makes its handle invalid. Operations under way may still refer to it.
  void retire() { table_->place(index_, nullptr); }

  ~Object() override {
    if (table_ != nullptr) table_->remove(index_);
  }

 private:
  void show() {
    table_->place(index_, static_cast<T*>(this));
    handles_ = 1;
    intrusive_ptr_add_ref(this);
  }

  Index index_ = no_index;
  std::uint32_t handles_ = 0;
  Table* table_ = nullptr;
};

}  // namespace weft
