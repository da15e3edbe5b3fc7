#pragma once

#include <algorithm>
#include <utility>

#include "core/p2p/protocol/engine_config.hpp"

namespace weft {

// What an eager message costs in credit, which is about the memory it takes while unexpected.
inline constexpr Count charge_for(Count bytes) { return bytes + 256; }

// Bounds the credit that a process gives all its senders together, beyond their first allowances.
//
// The limit doubles when a wait is shown to be deadlocked without more. That cannot be shown of a
// program that polls, or that waits outside MPI, so the limit also creeps up while it is reached.
class BufferBudget {
 public:
  explicit BufferBudget(const Limits& limits)
      : limit_(limits.first_budget), rise_(limits.budget_each_second) {}

  // Returns how much of `wanted` may be given now.
  Count take(Count wanted, Clock::time_point now) {
    if (is_spent() && now - last_taken_ >= std::chrono::seconds(1)) limit_ += rise_;
    const Count taken = std::min(wanted, limit_ - given_);
    given_ += taken;
    if (taken > 0) last_taken_ = now;
    return taken;
  }
  void give_back(Count bytes) { given_ -= bytes; }

  bool is_spent() const { return given_ == limit_; }
  void double_limit() { limit_ = std::max(limit_, 2 * given_); }

 private:
  Count limit_;
  Count rise_;
  Count given_ = 0;
  Clock::time_point last_taken_;
};

// The flow control between this process and one peer, in both directions.
class Credit {
 public:
  explicit Credit(const Limits& limits)
      : batch_(limits.credit_batch), allowance_(limits.first_allowance) {}

  // As the sender. There is none until the first `add`.
  bool covers(Count charge) const { return available_ >= charge; }
  void spend(Count charge) { available_ -= charge; }
  void add(Count bytes) { available_ += bytes; }
  Count available() const { return available_; }

  // As the receiver. A message no longer takes memory here; returns whether credit is due.
  bool release(Count charge) { return (owed_ += charge) >= batch_; }
  // Spends what is owed on the peer's behalf, if there is enough.
  bool advance(Count charge) {
    if (owed_ < charge) return false;
    owed_ -= charge;
    return true;
  }
  Count take_owed() { return std::exchange(owed_, 0); }
  Count owed() const { return owed_; }
  Count allowance() const { return allowance_; }

  void note_starvation(Clock::time_point now) {
    starved_since_ = now;
    owed_since_ = owed_;
  }
  // Doubles the allowance of a starving sender, as far as the budget goes, if none of its messages
  // has been received for long enough. Returns whether credit is due.
  bool relieve(const Limits& limits, BufferBudget& budget, Clock::time_point now,
               Clock::time_point blocked_since) {
    if (owed_ != owed_since_) note_starvation(now);
    if (now - starved_since_ < limits.patience_while_polling &&
        now - std::max(starved_since_, blocked_since) < limits.patience_while_blocked) {
      return false;
    }
    const Count more = budget.take(allowance_, now);
    owed_ += more;
    allowance_ += more;
    return more > 0;
  }

  // The peer has gone.
  void close(const Limits& limits, BufferBudget& budget) {
    available_ = 0;
    budget.give_back(std::exchange(allowance_, limits.first_allowance) - limits.first_allowance);
  }

 private:
  Count available_ = 0;
  Count owed_ = 0;
  Count batch_;
  Count allowance_;
  Clock::time_point starved_since_;
  Count owed_since_ = 0;  // a change shows that the peer's messages are being received
};

}  // namespace weft
