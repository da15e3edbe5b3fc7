#pragma once

#include "core/p2p/request/needs.hpp"

// How requests and the layers above wait. The engine defines these functions.
namespace weft {

class Engine;
class Matcher;
class Request;

// A borrowed test of whether a wait is over. Any thread may run it, with the engine lock held, so
// it must be quick and change nothing.
class Condition {
 public:
  template <class Test>
  explicit Condition(const Test& test) : test_(&test), run_(call<bool, Test>) {}
  // `explain` gives the Needs, and is called only if the wait is long.
  template <class Test, class Explain>
  Condition(const Test& test, const Explain& explain)
      : test_(&test), run_(call<bool, Test>), explain_(&explain), ask_(call<Needs, Explain>) {}

  bool operator()() const { return run_(test_); }
  Needs needs() const { return ask_ != nullptr ? ask_(explain_) : Needs{}; }

 private:
  template <class Result, class Function>
  static Result call(const void* erased) {
    return (*static_cast<const Function*>(erased))();
  }

  const void* test_;
  bool (*run_)(const void*);
  const void* explain_ = nullptr;
  Needs (*ask_)(const void*) = nullptr;
};

// Makes progress until the condition holds; spins, yields and sleeps, with the lock released.
void block_until(Engine& engine, const Condition& condition);
void block_until_done(Engine& engine, const Request& request);

template <class Test, class... Explain>
void wait_until(Engine& engine, const Test& test, const Explain&... explain) {
  if (!test()) block_until(engine, Condition(test, explain...));
}

// Explains a wait that has a deadline, or is for a process of another job.
inline constexpr auto may_end_unaided = [] { return Needs{.may_end_unaided = true}; };

// One look at everything that has arrived, for the calls that test and do not wait.
void poll(Engine& engine);
// Progress may then stop, once, after an unexpected message of this lane that fits.
void seek(Engine& engine, const Matcher& lane, Pattern pattern);
void poll_for_sought(Engine& engine);

// Waits until everything sent so far would arrive even if this process exited.
void flush(Engine& engine);

}  // namespace weft
