#pragma once

#include <utility>

namespace weft {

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

 private:
  Address address_ = nullptr;
  void* state_ = nullptr;
};

template <class Signature>
class Callback;

// A user's function as the engine sees it. The invoker belongs to the ABI and language that
// registered it: under the engine lock it turns the engine's arguments into the user's, makes the
// call with the lock released, and throws an Error if that reports a failure.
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
