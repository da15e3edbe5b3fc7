#pragma once

#include <pthread.h>

#include <functional>
#include <optional>

namespace weft {

// A thread of Weft's own in the program's process. Unlike std::thread it has room on its stack
// whatever thread-local data the program has, and it takes no signals but its own faults.
class Thread {
 public:
  Thread() = default;
  Thread(const Thread&) = delete;
  Thread& operator=(const Thread&) = delete;

  // Waits for the thread before it, if any. Throws std::system_error if it cannot start.
  void start(const char* name, std::function<void()> work);
  // For a policy that has no priorities.
  void set_policy(int policy);

  bool joinable() const { return handle_.has_value(); }
  void join();
  void detach();
  // For a forked child, which has no such thread.
  void forget() { handle_.reset(); }

 private:
  std::optional<pthread_t> handle_;
};

}  // namespace weft
