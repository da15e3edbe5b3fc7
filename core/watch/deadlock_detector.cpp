#include "core/watch/deadlock_detector.hpp"

#include <utility>

namespace weft {

void DeadlockDetector::hear(Signal signal) {
  if (signal.kind == signals::stalled) {
    ++stalled_children_;
  } else if (signal.kind == signals::probe) {
    probed_ = true;
  } else {
    ++answers_;
    still_ &= signal.kind == signals::still;
    in_flight_ += signal.origin;
    unconfirmed_ += signal.number;
  }
}

bool DeadlockDetector::observe(const std::optional<Activity>& activity, Clock::time_point now) {
  if (std::exchange(latest_, activity) != activity) unchanged_since_ = now;
  return has_stalled(now);
}

bool DeadlockDetector::has_stalled(Clock::time_point now) const {
  return latest_ && now - unchanged_since_ >= stall_time;
}

bool DeadlockDetector::advance(Clock::time_point now) {
  if (phase_ == Phase::watching && latest_ && has_stalled(now) && now >= next_round_ &&
      stalled_children_ == children_.size()) {
    phase_ = Phase::awaiting_probe;
    stalled_children_ = 0;
    at_first_wave_ = *latest_;
    if (!tree_.is_root()) signal_(tree_.parent(), {signals::stalled});
  }
  if (phase_ == Phase::awaiting_probe && (tree_.is_root() || std::exchange(probed_, false))) {
    pass_probe_on();
  }
  return phase_ == Phase::awaiting_answers && answers_ == children_.size() && answer(now);
}

// Even a rank that has moved passes it on, since its children wait for it to end their round.
void DeadlockDetector::pass_probe_on() {
  phase_ = Phase::awaiting_answers;
  answers_ = 0;
  still_ = latest_ == at_first_wave_;
  in_flight_ = static_cast<std::uint32_t>(at_first_wave_.in_flight);
  unconfirmed_ = static_cast<std::uint32_t>(at_first_wave_.unconfirmed);
  for (const PeerId child : children_) signal_(child, {signals::probe});
}

bool DeadlockDetector::answer(Clock::time_point now) {
  phase_ = Phase::watching;
  next_round_ = now + pause_;
  if (!tree_.is_root()) {
    signal_(tree_.parent(), {still_ ? signals::still : signals::moved, in_flight_, unconfirmed_});
  } else if (still_ && in_flight_ == 0 && static_cast<std::int32_t>(unconfirmed_) <= 0) {
    phase_ = Phase::over;
  }
  return phase_ == Phase::over;
}

}  // namespace weft
