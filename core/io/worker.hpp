#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>

#include "core/base/thread.hpp"
#include "core/comm/process.hpp"
#include "core/io/access.hpp"
#include "core/p2p/request/request.hpp"

namespace weft::io {

// Makes an access that needs no other rank. The request is done.
std::unique_ptr<Request> perform_now(Access& access);

// Makes one file's non-blocking independent accesses, in order, on a thread of its own: a system
// call that waits for a disk must hold up neither the program nor its messages. The thread starts
// with an access, and ends when there has been none for a while.
class Worker final : private Task {
 public:
  explicit Worker(Process& process) : Task(process.engine), process_(process) {}
  // Waits for the accesses under way.
  ~Worker();

  // The request must stay until it is done. An access that is not worth handing over, or that
  // calls the program's code, is made at once.
  std::unique_ptr<Request> start(Access access);
  void wait_until_idle() const;

 private:
  class Job;

  bool wake();
  void work();
  void run() override;

  Process& process_;
  int unfinished_ = 0;  // guarded by the engine lock, and the rest by `mutex_`
  std::mutex mutex_;
  std::condition_variable bell_;
  std::deque<Job*> jobs_;
  bool running_ = false;
  bool stopping_ = false;
  Thread thread_;
};

}  // namespace weft::io
