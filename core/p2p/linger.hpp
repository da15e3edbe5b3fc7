#pragma once

#include <sched.h>

#include "core/p2p/engine.hpp"

namespace weft {

// Waits briefly, and at little cost, for what another process does. It never sleeps.
// Returns whether the wait is over.
template <class Test>
[[gnu::always_inline]] inline bool linger(Engine& engine, const Test& over) {
  constexpr int spins_per_progress = 16;
  const Surroundings& surroundings = engine.surroundings();
  if (surroundings.times_waits) return false;
  if (surroundings.crowded) {
    constexpr int yields = 16;
    for (int turn = 0; turn < yields; ++turn) {
      {
        const Unlocked unlocked;
        sched_yield();
      }
      if (over()) return true;
      engine.progress(Look::quick);
    }
    return false;
  }
  // Other threads wait for the lock meanwhile.
  const int spins = engine_lock::enabled ? 32 : 256;
  for (int turn = 1; turn <= spins; ++turn) {
    relax_cpu();
    if (over()) return true;
    if (turn % spins_per_progress == 0) engine.progress(Look::quick);
  }
  return false;
}

}  // namespace weft
