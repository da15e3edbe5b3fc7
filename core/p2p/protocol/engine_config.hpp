#pragma once

#include <chrono>
#include <exception>

#include "core/base/error.hpp"
#include "core/p2p/protocol/observation.hpp"

namespace weft {

class Job;

using Clock = std::chrono::steady_clock;

// The protocols' thresholds. All processes that talk to each other must have the same first four.
struct Limits {
  // A longer message waits for its receive. It is at most the default.
  Count eager = 64 << 10;
  // The credit that a sender starts with for each peer, and how much is returned at a time.
  Count first_allowance = 4 << 20;
  Count credit_batch = 1 << 20;
  // A longer message is announced to a transport that matches, since its receive may have gaps.
  Count longest_whole = 4 << 20;

  // What a process may add to all its senders' allowances, and how fast that rises once spent.
  Count first_budget = 32 << 20;
  Count budget_each_second = 8 << 20;
  // How long a receiver makes no use of a starving sender's messages before it takes more of them.
  Clock::duration patience_while_blocked = std::chrono::milliseconds(10);
  Clock::duration patience_while_polling = std::chrono::seconds(1);

  // A receiver that is draining its link makes room within this many attempts. Waiting for that is
  // cheaper than a copy, and paces a sender that is the faster of the two.
  int stalls_before_copying = 200;
  // The same for a transport that matches. The progress thread would help only after as long.
  Clock::duration patience_before_copying = std::chrono::milliseconds(10);
  // How much of a longer buffer with gaps is staged for such a transport at a time.
  Count piece = 1 << 20;
  // The highest number that a tagged message's label holds. It is at most the default.
  unsigned highest_label_number = 255;
};

// What an engine needs to know about the process that it runs in.
struct EngineConfig {
  // Ranks outnumber the cores, so spinning only delays the others.
  bool oversubscribed() const { return ranks_per_core > 1; }
  // The class of the errors that a peer's death causes.
  ErrorClass class_of_death() const {
    return tolerates_failures ? ErrorClass::proc_failed : ErrorClass::proc_aborted;
  }

  PeerId self = 0;
  Job* job = nullptr;  // null if no launcher has said where the ranks run
  int ranks_per_core = 1;
  bool times_waits = false;  // even the shortest
  int lifeline = -1;         // see Launcher
  std::chrono::seconds peer_timeout{60};
  bool tolerates_failures = false;  // so the engine is to be given a FailureDetector
  // Ends the job. Requests may be on their callers' stacks, so an exception from progress cannot be
  // allowed to unwind. Null lets it, for tests.
  void (*abort)(const std::exception& cause) = nullptr;
  EventListener* event_listener = nullptr;
  Clock::time_point (*now)() = [] { return Clock::now(); };
  Limits limits{};
};

}  // namespace weft
