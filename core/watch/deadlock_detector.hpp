#pragma once

#include <functional>
#include <optional>

#include "core/watch/rank_tree.hpp"
#include "core/watch/signals.hpp"

namespace weft {

// What has happened to a rank that only an arrival could wake. Whatever wakes it changes this.
struct Activity {
  std::uint32_t ended_waits = 0;
  std::int64_t sent = 0;  // these three are the Census's
  std::int64_t in_flight = 0;
  std::int64_t unconfirmed = 0;

  bool operator==(const Activity&) const = default;
};

// One rank's part in deciding whether its job is deadlocked, by Mattern's two waves of counts.
//
// The first wave goes up the tree unasked: a rank says `stalled` once it and its children have
// stalled, so a job in which any rank runs sends next to nothing. The root then sends a probe down,
// and each rank answers whether its activity is still what it was. If all are, then all were
// blocked when the probe left. If their counts also add up, nothing was in flight at that moment,
// and nobody will ever send again. Otherwise the round starts anew.
class DeadlockDetector {
 public:
  using Signaller = std::function<void(PeerId to, Signal)>;

  // Safety does not rest on these. They keep short waits and slow transfers free of signals.
  static constexpr std::chrono::milliseconds stall_time{1000};
  static constexpr std::chrono::milliseconds between_rounds{500};

  DeadlockDetector(RankTree tree, Signaller signal)
      : tree_(tree), children_(tree.children()), signal_(std::move(signal)) {}
  // A root that is no rank. It needs no `observe`, and no `advance` but after `hear`.
  DeadlockDetector(std::vector<PeerId> children, Signaller signal)
      : tree_{0, 1},
        children_(std::move(children)),
        signal_(std::move(signal)),
        pause_(0),
        latest_(Activity{}) {}

  void hear(Signal signal);
  // For a rank that is blocked. The activity is empty if something other than an arrival could wake
  // it. Returns whether it has stalled.
  bool observe(const std::optional<Activity>& activity, Clock::time_point now);
  // Follows `observe`. Returns true once, at the root, if the job is deadlocked.
  bool advance(Clock::time_point now);
  // After that, for a root that has a way to end the deadlock.
  void resume() { phase_ = Phase::watching; }

 private:
  enum class Phase : std::uint8_t { watching, awaiting_probe, awaiting_answers, over };

  bool has_stalled(Clock::time_point now) const;
  void pass_probe_on();
  bool answer(Clock::time_point now);

  RankTree tree_;
  std::vector<PeerId> children_;
  Signaller signal_;
  std::chrono::milliseconds pause_ = between_rounds;
  Phase phase_ = Phase::watching;
  std::optional<Activity> latest_;
  Clock::time_point unchanged_since_;
  Clock::time_point next_round_;
  Activity at_first_wave_;
  // A child's next `stalled` may overtake its answer, so the two are counted apart.
  std::size_t stalled_children_ = 0;
  std::size_t answers_ = 0;
  bool probed_ = false;
  // Of the subtree, as far as it has answered. The sums wrap, as those in a Signal do.
  bool still_ = false;
  std::uint32_t in_flight_ = 0;
  std::uint32_t unconfirmed_ = 0;
};

}  // namespace weft
