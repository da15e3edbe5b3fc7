#pragma once

#include <optional>

#include "abi/bindings/frame/guard.hpp"
#include "abi/observers.hpp"
#include "datatypes/error.hpp"

// What an entry point runs while there are observers. docs/internals/abi-layer.md describes it.
namespace weft::bindings {

// Enters the entry point again, which now goes on to its binding.
template <class Entry>
struct Resume {
  [[gnu::always_inline]] int operator()(auto&... arguments) const {
    current_call().resumes = true;
    return entry(arguments...);
  }

  Entry* entry;
};
template <class Entry>
Resume(Entry*) -> Resume<Entry>;

// Runs the rest of an intercepted call, with the engine lock released, and returns its code.
class Proceed {
 public:
  template <class Rest>
  explicit Proceed(const Rest& rest)
      : rest_(&rest),
        run_([](const void* erased) { return (*static_cast<const Rest*>(erased))(); }) {}

  // Only the first use runs it.
  int operator()() {
    if (!code_) {
      const Unlocked unlocked(process_lock);
      code_ = run_(rest_);
    }
    return *code_;
  }

 private:
  const void* rest_;
  int (*run_)(const void*);
  std::optional<int> code_;
};

// If it is `on`, puts an observer's function round `inner`.
template <class Function, class Inner>
struct Intercept {
  [[gnu::always_inline]] int operator()(auto&... arguments) const {
    const auto rest = [&] { return inner(arguments...); };
    if (!on) return rest();
    const Locked locked(process_lock);
    Proceed proceed(rest);
    try {
      return function(proceed, arguments...);
    } catch (const Error&) {
      return proceed();
    } catch (const TypeError&) {
      return proceed();
    }
  }

  bool on;
  Function function;
  Inner inner;
};
template <class Function, class Inner>
Intercept(bool, Function, Inner) -> Intercept<Function, Inner>;

// Has the profiler, if there is one, time a call.
class ProfiledCall {
 public:
  explicit ProfiledCall(Blame owner);
  ~ProfiledCall();
  ProfiledCall(const ProfiledCall&) = delete;
  ProfiledCall& operator=(const ProfiledCall&) = delete;

 private:
  profile::Call outer_;
};

// Functions that nothing intercepts share this with all others of their signature.
template <class Inner, class... Args>
[[gnu::noinline]] int observe(const char* name, Blame owner, const void* caller, Inner inner,
                              Args... arguments) {
  const ObservedCall call(name, caller);
  const ProfiledCall profiled(owner);
  return inner(arguments...);
}

}  // namespace weft::bindings
