#pragma once

#include <sys/types.h>

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>

#include "core/p2p/progress/waiter.hpp"

namespace weft {

// Makes progress while the program computes, for work that cannot wait for its next call: sends
// that have completed and not yet left, and requests from other processes.
//
// It starts when a call first returns with such work left, and ends when there has been none for
// a while. The engine lock is on only while there
// is some. As long as the program keeps waiting or polling, the thread only looks at a counter now
// and then. It runs no task that calls the program's code.
class ProgressThread final : public EngineLock::Client {
 public:
  ProgressThread(ProgressLoop& loop, Waiter& waiter) : loop_(loop), waiter_(waiter) {}

  // Keeps the thread at hand until the last reference goes. Throws if it cannot start.
  Ref<Counted> share();
  // Ends the thread though references are left, as they are if a program never frees a window.
  void dismiss();
  // The kernel's number for the thread, or 0.
  pid_t id() const { return id_; }
  // For a forked child, which has no such thread.
  void forget_after_fork();

  void before_release() override { waiter_.wake_others(); }
  bool before_return() override;

 private:
  class Lease;
  // Only the thread itself goes from `idle` to `absent`; other changes need the engine lock.
  enum class State : std::uint8_t { absent, idle, on_duty };

  bool is_needed() const;
  std::error_code go_on_duty();
  void go_off_duty();
  std::error_code start();
  void run();
  // False if the thread is to stop.
  bool nap();

  ProgressLoop& loop_;
  Waiter& waiter_;
  std::atomic<int> shares_ = 0;
  std::atomic<State> state_ = State::absent;
  std::atomic<pid_t> id_ = 0;
  int idle_naps_ = 0;
  bool reported_ = false;
  bool dismissed_ = false;  // during the present call
  std::mutex mutex_;
  std::condition_variable bell_;
  bool stopping_ = false;  // written under both the engine lock and the mutex
  std::thread thread_;
};

}  // namespace weft
