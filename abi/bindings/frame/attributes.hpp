#pragma once

#include <cstdint>
#include <optional>

#include "abi/bindings/frame/guard.hpp"

// The calls that every kind of object with attributes has.
namespace weft::bindings {

template <class T>
inline constexpr Keyval::Target keyval_target = Keyval::Target::win;
template <>
inline constexpr Keyval::Target keyval_target<Comm> = Keyval::Target::comm;
template <>
inline constexpr Keyval::Target keyval_target<Datatype> = Keyval::Target::datatype;

template <class T>
using CopyFunction = int(Handle<T>, int key, void* state, void* in, void* out, int* flag);
template <class T>
using DeleteFunction = int(Handle<T>, int key, void* value, void* state);

// MPICH's own Fortran and C++ libraries register functions in their languages as if they were C's,
// and then give proxies through which to call them.
struct ProxiedKeyval final : Keyval {
  using Keyval::Keyval;
  void* copy_proxy = nullptr;
  void* delete_proxy = nullptr;
};

// How those libraries number the forms of a value.
inline int number_of(AttributeValue::Form form) {
  if (form == AttributeValue::Form::pointer) return 0;
  return form == AttributeValue::Form::fortran_address ? 1 : 3;
}

inline AttributeValue::Form form_numbered(int number) {
  if (number == 0) return AttributeValue::Form::pointer;
  return number == 1 ? AttributeValue::Form::fortran_address
                     : AttributeValue::Form::fortran_integer;
}

// In MPICH's ABI the predefined keys are odd, and Fortran's number for each is the next.
inline int key_as_in_c(int keyval) {
#ifdef MPICH
  if (keyval > MPI_TAG_UB && keyval <= MPI_WIN_MODEL + 1) return (keyval - 1) | 1;
#endif
  return keyval;
}

inline void* as_pointer(std::intptr_t bits) { return reinterpret_cast<void*>(bits); }

// C reads a value that Fortran has set through a pointer, to an int or to an MPI_Aint.
inline void* value_for_c(const AttributeValue& value) {
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  if (value.form == AttributeValue::Form::pointer) return as_pointer(value.bits);
  return const_cast<std::intptr_t*>(&value.bits);
}

template <class T>
std::optional<AttributeValue> invoke_copy(UserFunction function, Counted& owner, Keyval& key,
                                          AttributeValue value) {
  using Proxy = int(UserFunction::Address, Handle<T>, int, void*, int, void*, void**, int*);
  T& object = static_cast<T&>(owner);
  const Lent<T> lent(object);
  void* proxy = static_cast<ProxiedKeyval&>(key).copy_proxy;
  void* copy = nullptr;
  int flag = 0;
  const int code =
      proxy == nullptr
          ? call_program<CopyFunction<T>>(function, handle_of(object), handle_of(key),
                                          function.state(), value_for_c(value), &copy, &flag)
          : call_program<Proxy>(UserFunction(proxy), function.address(), handle_of(object),
                                handle_of(key), function.state(), number_of(value.form),
                                as_pointer(value.bits), &copy, &flag);
  check_callback(code, "an attribute's copy callback");
  if (flag == 0) return std::nullopt;
  return AttributeValue{reinterpret_cast<std::intptr_t>(copy),
                        proxy == nullptr ? AttributeValue::Form::pointer : value.form};
}

inline std::optional<AttributeValue> copy_as_is(UserFunction /*function*/, Counted& /*owner*/,
                                                Keyval& /*key*/, AttributeValue value) {
  return value;
}

template <class T>
void invoke_delete(UserFunction function, Counted& owner, Keyval& key, AttributeValue value) {
  using Proxy = int(UserFunction::Address, Handle<T>, int, int, void*, void*);
  T& object = static_cast<T&>(owner);
  const Lent<T> lent(object);
  void* proxy = static_cast<ProxiedKeyval&>(key).delete_proxy;
  const int code =
      proxy == nullptr
          ? call_program<DeleteFunction<T>>(function, handle_of(object), handle_of(key),
                                            value_for_c(value), function.state())
          : call_program<Proxy>(UserFunction(proxy), function.address(), handle_of(object),
                                handle_of(key), number_of(value.form), as_pointer(value.bits),
                                function.state());
  check_callback(code, "an attribute's delete callback");
}

template <class T>
void create_keyval(CopyFunction<T>* copy_function, DeleteFunction<T>* delete_function, int& keyval,
                   void* state) {
  Keyval::Copy on_copy;
  Keyval::Delete on_delete;
  // In the standard ABI all the DUP_FN callbacks are one constant, and no function.
  if (UserFunction(copy_function).address() == UserFunction(MPI_COMM_DUP_FN).address()) {
    on_copy = {copy_as_is, {}};
  } else if (copy_function != nullptr) {
    on_copy = {invoke_copy<T>, UserFunction(copy_function, state)};
  }
  if (delete_function != nullptr)
    on_delete = {invoke_delete<T>, UserFunction(delete_function, state)};
  keyval = handle_of<Keyval>(
      *new ProxiedKeyval(*handle_table<Keyval>, keyval_target<T>, on_copy, on_delete));
}

template <class T>
Keyval& key_for(int keyval) {
  Keyval& key = object_of<Keyval>(keyval);
  key.check_target(keyval_target<T>);
  return key;
}

template <class T>
void free_keyval(int& keyval) {
  key_for<T>(keyval).free();
  keyval = MPI_KEYVAL_INVALID;
}

template <class T>
void set_attr(T& object, int keyval, void* value, int form = 0) {
  object.attributes().set(object, key_for<T>(keyval),
                          {reinterpret_cast<std::intptr_t>(value), form_numbered(form)});
}

inline void write_attribute(const AttributeValue* found, void*& value, int& flag, int form) {
  flag = static_cast<int>(found != nullptr);
  if (found == nullptr) return;
  const bool from_c = form_numbered(form) == AttributeValue::Form::pointer;
  value = from_c ? value_for_c(*found) : as_pointer(found->bits);
}

template <class T>
void get_attr(T& object, int keyval, void*& value, int& flag, int form = 0) {
  write_attribute(object.attributes().find(key_for<T>(keyval)), value, flag, form);
}

template <class T>
void delete_attr(T& object, int keyval) {
  object.attributes().erase(object, key_for<T>(keyval));
}

}  // namespace weft::bindings
