#pragma once

#include <atomic>
#include <mutex>
#include <thread>

#include "core/check/findings.hpp"
#include "core/comm/session.hpp"

namespace weft::check {

// Finds the calls that break the highest level of thread support that the program has asked for.
// It has a lock of its own, since the engine's would order the calls that it looks at.
class ThreadRules {
 public:
  struct Call {
    const char* name = nullptr;
    SiteId site = 0;  // the process's number, not the checker's
  };
  struct Breach {
    ThreadLevel level;
    Call other;  // that is under way, if the level is `serialized`
  };

  // The calling thread has started MPI.
  void allow(ThreadLevel level);

  std::optional<Breach> enter(Call call);
  void leave();

 private:
  std::atomic<ThreadLevel> level_ = ThreadLevel::single;
  std::mutex mutex_;
  std::vector<std::thread::id> main_threads_;
  std::thread::id inside_;
  Call call_inside_;
};

}  // namespace weft::check
