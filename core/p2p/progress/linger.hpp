#pragma once

#include <optional>

#include "core/p2p/progress/engine.hpp"

namespace weft {

// Waits briefly, and at little cost, for what another process does. It never sleeps.
// Returns whether the wait is over. `tapped` is for `Engine::progress_around`.
template <class Test>
[[gnu::always_inline]] inline bool linger(Engine& engine, const Test& over,
                                          const Matcher* tapped = nullptr) {
  constexpr int spins_per_progress = 16;
  const EngineConfig& config = engine.config();
  if (config.times_waits) return false;
  if (config.crowded()) {
    // Long enough for another rank on the awaited one's core to fill a ring and give way.
    constexpr std::chrono::microseconds patience(300);
    for (std::optional<Clock::time_point> end;;) {
      engine.give_turn();
      if (over()) return true;
      engine.progress_around(tapped);
      const Clock::time_point now = Clock::now();
      if (!end) end = now + patience;
      if (now > *end) return false;
    }
  }
  // Other threads wait for the lock meanwhile.
  const int spins = engine_lock::enabled ? 32 : 256;
  for (int turn = 1; turn <= spins; ++turn) {
    relax_cpu();
    if (over()) return true;
    if (turn % spins_per_progress == 0) engine.progress(PollDepth::quick);
  }
  return false;
}

}  // namespace weft
