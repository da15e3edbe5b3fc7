#pragma once

#include <pthread.h>

#include <atomic>
#include <mutex>

namespace weft {

// The one lock around an engine. While it is off, the program's calling thread owns the engine and
// pays for a test of a flag. Only that thread turns it on or off, from inside an MPI call.
class EngineLock {
 public:
  // The engine, if the program's calls drive it.
  class Client {
   public:
    // Runs with the lock held, just before each release.
    virtual void before_release() = 0;
    // Runs at the end of the calling thread's calls, from `watch_returns` until it returns false.
    virtual bool before_return() = 0;

   protected:
    ~Client() = default;
  };

  void serve(Client* client) { client_ = client; }

  bool enabled() const { return enabled_; }
  // The program may call MPI from several threads at once, so the lock stays on.
  bool threaded() const { return threaded_; }
  // Whether some thread is waiting to take the lock.
  bool wanted() const { return contenders_.load(std::memory_order_relaxed) > 0; }

  // After these two the caller holds the lock.
  void enable();
  void enable_for_threads();
  // For a caller that holds the lock, once no other thread is at work in the engine.
  void disable();
  // Returns false, and holds nothing, if the lock has been turned off.
  bool acquire();
  void release();

  void watch_returns();
  void end_call() {
    if (has_epilogue_) [[unlikely]]
      run_epilogue();
  }
  // For a forked child, which has none of the other threads. Returns whether one held the lock.
  bool reset_after_fork();

 private:
  void contend();
  void unlock();
  void run_epilogue();

  bool enabled_ = false;
  bool threaded_ = false;
  bool has_epilogue_ = false;  // the end of a call has more to do than return
  std::atomic<int> contenders_ = 0;
  Client* client_ = nullptr;
  // Any thread may call MPI_Initialized and its like, at any thread level. Such a call can overlap
  // a change of `enabled_`, and must neither release nor hand over an engine that is not its own.
  std::atomic<pthread_t> holder_ = 0;
  std::atomic<pthread_t> watched_caller_ = 0;
  std::mutex mutex_;
};

// Holds the lock for the length of an MPI call.
class Locked {
 public:
  explicit Locked(EngineLock& lock) : lock_(lock) {
    if (lock.enabled()) [[unlikely]]
      lock.acquire();
  }
  ~Locked() { lock_.end_call(); }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;

 private:
  EngineLock& lock_;
};

// Gives the lock up around a wait or a user's callback, which may call MPI.
class Unlocked {
 public:
  explicit Unlocked(EngineLock& lock) : lock_(lock) {
    if (lock.enabled()) lock.release();
  }
  ~Unlocked() {
    if (lock_.enabled()) lock_.acquire();
  }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  EngineLock& lock_;
};

}  // namespace weft
