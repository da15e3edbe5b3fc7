#pragma once

#include <exception>
#include <utility>

#include "core/base/engine_lock.hpp"

namespace weft {

// Set while an exception of the program's passes through Weft, which must let it go on.
inline thread_local bool program_threw = false;

// A function of the program's, with its type erased, and the state that was registered with it.
class UserFunction {
 public:
  using Address = void (*)();

  UserFunction() = default;
  template <class Function>
  explicit UserFunction(Function* function, void* state = nullptr)
      : address_(reinterpret_cast<Address>(function)), state_(state) {}

  Address address() const { return address_; }
  void* state() const { return state_; }

  // The function may call MPI, so it runs with the engine lock released.
  template <class Function, class... Args>
  auto call(Args... arguments) const {
    auto* function = reinterpret_cast<Function*>(address_);
    const Unlocked unlocked;
    try {
      return function(arguments...);
    } catch (const std::exception&) {
      program_threw = true;
      throw;
    }
  }

 private:
  Address address_ = nullptr;
  void* state_ = nullptr;
};

template <class Signature>
class Callback;

// A user's function as the engine sees it. The invoker belongs to the ABI and language that
// registered it: under the engine lock it turns the engine's arguments into the user's, makes the
// call with `UserFunction::call`, and throws an Error if that reports a failure.
template <class Result, class... Args>
class Callback<Result(Args...)> {
 public:
  using Invoker = Result (*)(UserFunction, Args...);

  Callback() = default;
  Callback(Invoker invoker, UserFunction function) : invoker_(invoker), function_(function) {}

  explicit operator bool() const { return invoker_ != nullptr; }
  Result operator()(Args... arguments) const {
    return invoker_(function_, std::forward<Args>(arguments)...);
  }

 private:
  Invoker invoker_ = nullptr;
  UserFunction function_;
};

}  // namespace weft
