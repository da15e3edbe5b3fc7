#pragma once

#include <atomic>

#include "core/profile/profiler.hpp"
#include "core/watch/call_sites.hpp"

// The hook through which --check, --stats and --trace see the program's calls.
namespace weft {

inline constinit std::atomic<bool> observing = false;
// Whether the functions of rows marked `checked` run. It is set before `start_observing`.
inline bool checking = false;
// The same for the rows marked `unbuffered`.
inline bool unbuffering = false;
// Null unless there are statistics or a trace to keep. It is set before `start_observing` too.
inline profile::Profiler* profiler = nullptr;

// From the next call on, each is observed and none takes a shortcut. It needs the engine lock.
void start_observing();

CallSites& call_sites();

struct CurrentCall {
  const char* name = nullptr;  // null outside an observed call
  SiteId site = CallSites::unknown;
  bool resumes = false;  // the entry point is about to be entered again, for its binding
};

// The innermost call that this thread is in.
CurrentCall& current_call();

// Is the thread's current call while it lives. No lock may be held when it is made.
class ObservedCall {
 public:
  ObservedCall(const char* name, const void* caller);
  ~ObservedCall();
  ObservedCall(const ObservedCall&) = delete;
  ObservedCall& operator=(const ObservedCall&) = delete;

 private:
  CurrentCall& current_;
  // A copy, since an error handler may leave the call by longjmp.
  CurrentCall outer_;
};

[[gnu::cold]] bool resumes_observed_call() noexcept;

// The first thing that an entry point asks.
[[gnu::always_inline]] inline bool is_for_observers() {
  return __builtin_expect(static_cast<long>(observing.load(std::memory_order_relaxed)), 0) != 0 &&
         !resumes_observed_call();
}

}  // namespace weft
