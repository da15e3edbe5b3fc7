#pragma once

#include <atomic>
#include <string>
#include <utility>

#include "core/base/object.hpp"
#include "core/object/attributes.hpp"
#include "datatypes/data.hpp"
#include "datatypes/reduce.hpp"

namespace weft {

// A type map as the program knows it. The index of a predefined one is its Basic.
class Datatype : public Object<Datatype> {
 public:
  explicit Datatype(TypeRef type) : type_(std::move(type)) {}
  explicit Datatype(Basic basic);

  const Type& type() const { return *type_; }

  // Named and Fortran-kind types belong to the library, and a program may not free them.
  bool permanent() const;

  bool committed() const { return committed_; }
  void commit() {
    if (std::exchange(committed_, true)) return;  // Another thread may be using it.
    const bool plain = type_->contiguous() && type_->true_lb() == 0 && type_->size() <= UINT16_MAX;
    plain_size_ = plain ? static_cast<std::uint16_t>(type_->size()) : 0;
  }
  // Not 0 for a small committed type whose copies are one run of bytes from the buffer's address,
  // which spares the usual call a look at the type map.
  Count plain_size() const { return plain_size_; }

  // The operations that a reduction has already accepted for this datatype. Asking needs no lock.
  bool is_known_to_suit(Builtin op) const {
    return (suiting_.load(std::memory_order_relaxed) & bit_of(op)) != 0;
  }
  void note_suits(Builtin op) const { suiting_ |= bit_of(op); }

  const std::string& name() const { return name_; }
  void set_name(std::string name) { name_ = std::move(name); }

  Attributes& attributes() { return attributes_; }

  // Runs the copy callbacks.
  Ref<Datatype> duplicate();
  // Runs the delete callbacks and gives up the program's handle, which may destroy the object.
  void free();

 private:
  static unsigned bit_of(Builtin op) { return 1U << static_cast<unsigned>(op); }

  TypeRef type_;
  bool committed_ = false;
  std::uint16_t plain_size_ = 0;
  mutable std::atomic<unsigned> suiting_ = 0;
  std::string name_;
  Attributes attributes_;
};

}  // namespace weft
