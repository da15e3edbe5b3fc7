#pragma once

#include "core/base/list.hpp"

namespace weft {

class Engine;

// Work that progress does for an upper layer, such as the next round of a non-blocking
// collective. It runs once for each time it has been scheduled while not already waiting to run.
class Task {
 public:
  explicit Task(Engine& engine) : engine_(engine) {}
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;

  void schedule();
  // Runs outside any transport, so it may start transfers, call the user's callbacks and destroy
  // the task, but it must not wait. While a callback has the lock released, progress can run the
  // same task again. An exception from it ends the job.
  virtual void run() = 0;
  // Whether `run` may reach a callback of the program's, and so must wait for one of its threads.
  virtual bool calls_program() const { return false; }

  SelfUnlinkingHook ready_hook;

 protected:
  ~Task() = default;

 private:
  Engine& engine_;
};

}  // namespace weft
