#pragma once

#include <optional>
#include <type_traits>

#include "abi/bindings/frame/guard.hpp"

// The four calls that every kind of object with an error handler has.
namespace weft::bindings {

template <class T>
inline constexpr Errhandler::Target errhandler_target = Errhandler::Target::any;
template <>
inline constexpr Errhandler::Target errhandler_target<Comm> = Errhandler::Target::comm;
template <>
inline constexpr Errhandler::Target errhandler_target<Session> = Errhandler::Target::session;
template <>
inline constexpr Errhandler::Target errhandler_target<File> = Errhandler::Target::file;
template <>
inline constexpr Errhandler::Target errhandler_target<Win> = Errhandler::Target::win;

template <class T>
using ErrhandlerFunction = void(Handle<T>*, int*, ...);

// The handle of an error's owner, valid while a handler runs.
template <class T>
struct LentHandle {
  explicit LentHandle(ErrorOwner& owner) {
    // A call that failed to make its object has none to pass.
    if (T* object = dynamic_cast<T*>(&owner)) {
      lent.emplace(*object);
      handle = handle_of(*object);
    }
  }

  Handle<T> handle = null_handle<T>();
  std::optional<Lent<T>> lent;
};

// A handler that was made in C. MPICH 4's C++ library may then give a function that calls it.
struct ProgramErrhandler final : Errhandler {
  using Errhandler::Errhandler;
  void* cxx_caller = nullptr;
};

template <class T>
void invoke_errhandler(UserFunction function, ErrorOwner& owner, int code) {
  const LentHandle<T> lent(owner);
  Handle<T> handle = lent.handle;
  const auto* made = dynamic_cast<const ProgramErrhandler*>(owner.errhandler());
  if (made != nullptr && made->cxx_caller != nullptr) {
    constexpr int kind = std::is_same_v<T, Comm> ? 0 : std::is_same_v<T, File> ? 1 : 2;
    call_program<void(int, Handle<T>*, int*, UserFunction::Address)>(
        UserFunction(made->cxx_caller), kind, &handle, &code, function.address());
    code = MPI_SUCCESS;  // That library would run the handler again for a call that fails.
  } else if (function.state() != nullptr) {
    call_program<void(void*, Handle<T>, int*)>(function, function.state(), handle, &code);
  } else {
    // A handler written for Open MPI may read a message and a null after the code.
    call_program<ErrhandlerFunction<T>>(function, &handle, &code, "", nullptr);
  }
  code_from_errhandler = code;
}

// A handler in another language, which `proxy` calls.
template <class T>
void create_proxied_errhandler(void* proxy, void* function, MPI_Errhandler& errhandler) {
  errhandler = publish(make_ref<Errhandler>(
      errhandler_target<T>,
      Errhandler::Function(invoke_errhandler<T>,
                           UserFunction(proxy, required(function, "the function")))));
}

template <class T>
void create_errhandler(ErrhandlerFunction<T>* function, MPI_Errhandler& errhandler) {
  errhandler = publish<Errhandler>(make_ref<ProgramErrhandler>(
      errhandler_target<T>, Errhandler::Function(invoke_errhandler<T>, UserFunction(function))));
}

template <class T>
void set_errhandler(T& owner, Errhandler& errhandler) {
  errhandler.check_target(errhandler_target<T>);
  owner.set_errhandler(&errhandler);
}

inline void get_errhandler(const ErrorOwner& owner, MPI_Errhandler& errhandler) {
  errhandler = publish(errhandler_of(owner));
}

inline void call_errhandler(ErrorOwner& owner, int code) {
  run_errhandler(&owner, code, text("the program raised error {}: {}", code, describe_code(code)));
}

}  // namespace weft::bindings
