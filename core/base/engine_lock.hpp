#pragma once

#include <atomic>

namespace weft {

// The one lock around the engine. While it is off, the program's calling thread owns the engine and
// pays for a test of a flag. Only that thread turns it on or off, from inside an MPI call.
namespace engine_lock {

inline bool enabled = false;
// The program may call MPI from several threads at once, so the lock stays on.
inline bool threaded = false;
// The end of a call has more to do than return.
inline bool has_epilogue = false;
inline std::atomic<int> contenders;

// The engine that the program's calls drive.
class Client {
 public:
  // Runs with the lock held, just before each release.
  virtual void before_release() = 0;
  // Runs at the end of the calling thread's calls, from `watch_returns` until it returns false.
  virtual bool before_return() = 0;

 protected:
  ~Client() = default;
};
inline Client* client = nullptr;

// After these two the caller holds the lock.
void enable();
void enable_for_threads();
// For a caller that holds the lock, once no other thread is at work in the engine.
void disable();
// Returns false, and holds nothing, if the lock has been turned off.
bool acquire();
void release();
// Whether some thread is waiting to take the lock.
inline bool wanted() { return contenders.load(std::memory_order_relaxed) > 0; }

void watch_returns();
void end_call();
// For a forked child, which has none of the other threads. Returns whether one held the lock.
bool reset_after_fork();

}  // namespace engine_lock

// Holds the engine lock for the length of an MPI call.
class Locked {
 public:
  Locked() {
    if (engine_lock::enabled) [[unlikely]]
      engine_lock::acquire();
  }
  ~Locked() {
    if (engine_lock::has_epilogue) [[unlikely]]
      engine_lock::end_call();
  }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;
};

// Gives the lock up around a wait or a user's callback, which may call MPI.
class Unlocked {
 public:
  Unlocked() {
    if (engine_lock::enabled) engine_lock::release();
  }
  ~Unlocked() {
    if (engine_lock::enabled) engine_lock::acquire();
  }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;
};

}  // namespace weft
