#pragma once

#include <sys/types.h>

#include <atomic>
#include <system_error>

#include "core/base/thread.hpp"
#include "core/p2p/progress/waiter.hpp"

namespace weft {

// Makes progress while the program computes: for the operations that it has left pending, for sends
// that have completed and not yet left, and for requests from other processes.
//
// It starts with the first such work, and ends when there has been none for a while. As long as the
// program keeps waiting or polling, it only looks at a few counters now and then. It runs no task
// that calls the program's code.
class ProgressThread final : public Background {
 public:
  ProgressThread(ProgressLoop& loop, Waiter& waiter) : loop_(loop), waiter_(waiter) {}

  void attend() override;
  // Keeps the thread at hand until the last reference goes. Throws if it cannot start.
  Ref<Counted> share();
  // Ends the thread though references are left, as they are if a program never frees a window.
  void dismiss();
  // The kernel's number for the thread, or 0.
  pid_t id() const { return id_; }
  // For a forked child, which has no such thread.
  void forget_after_fork();

 private:
  class Lease;

  bool may_be_needed() const;
  bool is_needed();
  std::error_code start();
  void run();
  bool nap_and_take_over(Clock::duration nap);
  // Returns whether it has given up its post.
  bool try_to_end();

  ProgressLoop& loop_;
  Waiter& waiter_;
  SharedCounter leases_;
  std::atomic<pid_t> id_ = 0;
  std::atomic<bool> stopping_ = false;
  bool reported_ = false;
  Thread thread_;
};

}  // namespace weft
