#pragma once

#include "core/base/immortal.hpp"
#include "core/comm/comm.hpp"
#include "core/object/info.hpp"
#include "core/object/op.hpp"

// The objects that the program has handles to, by their indices, which are the same in every ABI.
namespace weft {

template <class T>
inline constinit Immortal<typename T::Table> handle_table;

template <class T>
T* object_at(Index index) {
  return handle_table<T>->find(index);
}

// A new object for a predefined handle, or null if the kind has none that is made on first use.
template <class T>
Ref<T> make_predefined(Index /*index*/) {
  return nullptr;
}
template <>
Ref<Datatype> make_predefined(Index index);
template <>
Ref<Errhandler> make_predefined(Index index);
template <>
Ref<Group> make_predefined(Index index);
template <>
Ref<Info> make_predefined(Index index);
template <>
Ref<Op> make_predefined(Index index);

template <class T>
T* find_or_make(Index index) {
  T* object = object_at<T>(index);
  if constexpr (requires { object->is_predefined(); }) {
    if (object != nullptr || index >= first_dynamic_index) [[likely]]
      return object;
    if (const Ref<T> made = make_predefined<T>(index)) made->predefine(*handle_table<T>, index);
    return object_at<T>(index);
  }
  return object;
}

inline Datatype& datatype_of(Basic basic) {
  return *find_or_make<Datatype>(static_cast<Index>(basic));
}
// A committed datatype for `type`: the permanent one if it has one, else a new one.
Ref<Datatype> datatype_of(const Type& type);

inline Errhandler& errhandler_for(Errhandler::Action action) {
  return *find_or_make<Errhandler>(static_cast<Index>(action));
}
inline Errhandler& errhandler_of(const ErrorOwner& owner) {
  Errhandler* chosen = owner.errhandler();
  return chosen != nullptr ? *chosen : errhandler_for(Errhandler::Action::fatal);
}
// Holds the error handler of MPI_FILE_NULL, which new files inherit.
ErrorOwner& null_file();

// Makes an object's handle valid for the length of a user's callback, even if the program has
// already freed it.
template <class T>
class Lent {
 public:
  explicit Lent(T& object) : object_(&object) { object_->add_handle(*handle_table<T>); }
  ~Lent() { object_->drop_handle(); }
  Lent(const Lent&) = delete;
  Lent& operator=(const Lent&) = delete;

 private:
  Ref<T> object_;
};

}  // namespace weft
