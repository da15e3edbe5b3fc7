#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "abi/bindings/frame/arguments.hpp"
#include "abi/bindings/frame/failure.hpp"

namespace weft::bindings {

// Error codes, between the engine's numbering and the program's.
int code_for_program(ErrorClass code);
// Throws unless the code is one of the engine's classes or has been added.
ErrorClass code_from_program(int code);
// What any number means as an error code.
std::string describe_code(int code);
// Throws unless a callback of the program's, such as "an attribute's copy callback", succeeded.
void check_callback(int code, const char* callback);

// Names the object whose handler serves a call. It is looked up only if the call fails.
struct Blame {
  enum class On : std::uint8_t {
    no_object,
    no_handler,
    comm,
    session,
    win,
    errhandler,
    file,
    no_file
  };
  On on;
  std::uintptr_t bits = 0;
};
inline constexpr Blame no_object{Blame::On::no_object};
inline constexpr Blame no_handler{Blame::On::no_handler};
inline constexpr Blame no_file{Blame::On::no_file};  // MPI_FILE_NULL's handler

template <class T>
Blame blame(Handle<T> handle) {
  if constexpr (std::is_same_v<T, Comm>) return {Blame::On::comm, bits_of<T>(handle)};
  if constexpr (std::is_same_v<T, Session>) return {Blame::On::session, bits_of<T>(handle)};
  if constexpr (std::is_same_v<T, File>) return {Blame::On::file, bits_of<T>(handle)};
  if constexpr (std::is_same_v<T, Win>) return {Blame::On::win, bits_of<T>(handle)};
  return {Blame::On::errhandler, bits_of<T>(handle)};
}

template <class T>
Blame blame(Handle<T>* handle) {
  return handle == nullptr ? no_object : blame<T>(*handle);
}

// Null if the handle is not live.
template <class T>
T* blamed(Blame blame) {
  return find_object<T>(from_bits<T>(static_cast<Bits<T>>(blame.bits)));
}

// A handler of the program's may change the code, and as in MPICH and Open MPI the call then
// returns the new one. The handler's invoker leaves it here.
inline thread_local int code_from_errhandler = 0;

// Runs the owner's handler, or the fatal one if there is no owner, and returns the code as the
// handler left it. `sentence` is what a fatal handler prints.
int run_errhandler(ErrorOwner* owner, int code, std::string_view sentence);

// Raises the failure that was noted last, and returns its code.
[[gnu::cold]] int raise_failure(const char* function, Blame blame);

// The whole of a function that has no binding.
[[gnu::cold]] int unsupported(const char* function, Blame blame);

// Every call of the program's that can fail runs in here.
template <class Body>
[[gnu::always_inline]] inline int guard(const char* function, Blame blame, Body body) {
  const Locked locked(process_lock);
  try {
    body();
    return MPI_SUCCESS;
  } catch (const std::exception& caught) {
    note_failure(caught);
  }
  return raise_failure(function, blame);
}

}  // namespace weft::bindings
