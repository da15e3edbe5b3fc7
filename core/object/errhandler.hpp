#pragma once

#include <optional>
#include <string>
#include <utility>

#include "core/base/object.hpp"
#include "core/object/callback.hpp"

namespace weft {

class ErrorOwner;

class Errhandler : public Object<Errhandler> {
 public:
  // What a handler does. Those before `call_user` are also the predefined handlers' indices.
  enum class Action : Index { fatal, abort, return_code, call_user };
  // The kind of object that a user's handler was written for.
  enum class Target { any, comm, win, file, session };
  // The code is in the numbering of the program's ABI; the engine only passes it on.
  using Function = Callback<void(ErrorOwner& owner, int code)>;

  // Reads "mpi_errors_return" and the like, in any case.
  static std::optional<Action> action_named(const std::string& name);
  // That of the predefined communicators at the start, and of errors before there are any.
  static Action initial_action();

  Errhandler(Target target, Function function) : target_(target), function_(function) {}
  explicit Errhandler(Action action) : action_(action) {}

  Action action() const { return action_; }
  const Function& function() const { return function_; }

  // Throws unless this handler may be attached to such an object.
  void check_target(Target target) const;

 private:
  Action action_ = Action::call_user;
  Target target_ = Target::any;
  Function function_;
};

// Something with an error handler: a communicator, window, file or session. Those derive from
// `Object<T, ErrorOwner>`.
class ErrorOwner : public Counted {
 public:
  // Null while the object has the fatal handler because the program has not chosen one.
  Errhandler* errhandler() const { return errhandler_.get(); }

  void set_errhandler(Ref<Errhandler> errhandler) { errhandler_ = std::move(errhandler); }
  void inherit_errhandler(const ErrorOwner& parent) { errhandler_ = parent.errhandler_; }

 private:
  Ref<Errhandler> errhandler_;
};

// An error for another handler than that of the call's own object: a failed request's in Wait, or
// a matched message's in Mrecv.
class OwnedError : public Error {
 public:
  OwnedError(Error error, Ref<ErrorOwner> owner)
      : Error(std::move(error)), owner_(std::move(owner)) {}

  ErrorOwner* owner() const { return owner_.get(); }

 private:
  Ref<ErrorOwner> owner_;
};

// The first failure in a call that completes several requests. Its handler gets its own class, and
// the call returns MPI_ERR_IN_STATUS.
class ErrorInStatus : public OwnedError {
 public:
  explicit ErrorInStatus(const OwnedError& first) : OwnedError(first) {}
};

}  // namespace weft
