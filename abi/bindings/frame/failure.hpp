#pragma once

#include <exception>
#include <string>
#include <string_view>

#include "abi/process_state.hpp"
#include "core/object/errhandler.hpp"

// The part of error handling that is the same in every ABI. All of it needs the engine lock.
namespace weft::bindings {

// The exception of the program's that last entered Weft, which must let it go on.
inline thread_local const std::exception* thrown_by_program = nullptr;

// The function may call MPI, so it runs with the engine lock released.
template <class Function, class... Args>
auto call_program(UserFunction function, Args... arguments) {
  const Unlocked unlocked(process_lock);
  try {
    return reinterpret_cast<Function*>(function.address())(arguments...);
  } catch (const std::exception& thrown) {
    thrown_by_program = &thrown;
    throw;
  }
}

struct Failure {
  ErrorClass error_class = ErrorClass::success;
  std::string cause;
  // Null if the error belongs to the call's own object.
  Ref<ErrorOwner> owner;
  bool in_status = false;
};

// Called in a `catch`: keeps what Weft threw for `take_failure`, and throws on what the program
// did. Handlers run outside the `catch`, so that they may leave by longjmp.
[[gnu::cold]] void note_failure(const std::exception& caught);
Failure take_failure();

// Gets errors that have no object: MPI_COMM_SELF, or MPI_COMM_WORLD if the program has chosen a
// handler only for that. Null before Init.
ErrorOwner* default_owner();

// The calling thread's latest sentence for a class; empty if there is none.
void remember_sentence(ErrorClass error_class, std::string sentence);
std::string_view latest_sentence(ErrorClass error_class);

// Ends the job, or this process if it has joined none.
[[noreturn]] void end_job(int code, std::string_view reason);
// The same for a fatal error of the present call, whose caller it names.
[[noreturn]] void end_job_for_error(int code, std::string_view sentence);
[[noreturn]] void end_job_with_status(int status, std::string_view reason);

}  // namespace weft::bindings
