#pragma once

#include "core/p2p/protocol/engine_config.hpp"

namespace weft {

// How a caller spends the time in which nothing moves: it spins, then yields, then sleeps.
struct WaitPolicy {
  using us = std::chrono::microseconds;
  using ms = std::chrono::milliseconds;

  explicit WaitPolicy(const EngineConfig& config)
      : yields(config.oversubscribed()),
        first_turns(config.times_waits ? 1 : (yields ? 8 : 256)),
        lingers(!config.times_waits),
        spin_time(yields ? 0 : 30) {}

  // The awaited rank may need this very core.
  bool yields;
  // Most waits of a busy program end within these turns, which keep no records.
  int first_turns;
  bool lingers;
  // Being woken takes tens of microseconds, so a caller sleeps only once that no longer matters.
  us spin_time;
  static constexpr ms yield_time{2};
  static constexpr us follower_yield_time{100};

  // A wait on shared memory lingers for long enough that another rank on the awaited one's core can
  // fill a ring and give way.
  static constexpr us lingering_time{300};
  static constexpr int lingering_spins = 256;
  static constexpr int spins_per_poll = 16;

  static constexpr int spins_per_clock_reading = 32;
  static constexpr unsigned yields_per_clock_reading = 8;
  // A program that computes between its tests should not lose the core at each one.
  static constexpr int empty_polls_per_yield = 16;

  // Senders read a sleeper's flag without a fence, so one may miss a flag that was set just now.
  // The short first sleep finds its packet; later ones are bounded only as a safeguard.
  static constexpr us first_sleep{200};
  static constexpr ms longest_sleep{100};
  static constexpr ms longest_sleep_with_starving_senders{5};
  static constexpr ms longest_sleep_without_descriptor{1};
};

}  // namespace weft
