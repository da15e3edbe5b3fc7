#pragma once

#include <atomic>

namespace weft {

// The one lock around the engine. It does nothing until `enable` is called, so a program with one
// MPI thread pays for a test of a flag.
namespace engine_lock {

inline bool enabled = false;
inline std::atomic<int> contenders;
// Runs with the lock held just before each release; waiting uses it to wake finished waiters.
inline void (*before_release)() = nullptr;

// Turns the lock on from inside an MPI call; the caller then holds it.
void enable();
void acquire();
void release();
// Whether some thread is waiting to take the lock.
inline bool wanted() { return contenders.load(std::memory_order_relaxed) > 0; }

}  // namespace engine_lock

// Holds the engine lock for the length of an MPI call.
class Locked {
 public:
  Locked() {
    if (engine_lock::enabled) [[unlikely]]
      engine_lock::acquire();
  }
  ~Locked() {
    if (engine_lock::enabled) [[unlikely]]
      engine_lock::release();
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
