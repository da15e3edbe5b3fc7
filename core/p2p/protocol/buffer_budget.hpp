#pragma once

#include <algorithm>
#include <chrono>

#include "datatypes/count.hpp"

namespace weft {

// Bounds the credit that a process gives all its senders together, beyond their first allowances.
//
// The limit doubles when a wait is shown to be deadlocked without more. That cannot be shown of a
// program that polls, or that waits outside MPI, so the limit also creeps up while it is reached.
class BufferBudget {
 public:
  using Time = std::chrono::steady_clock::time_point;

  static constexpr Count first_limit = 32 << 20;
  static constexpr Count rise_each_second = 8 << 20;

  // Returns how much of `wanted` may be given now.
  Count take(Count wanted, Time now) {
    if (is_spent() && now - last_taken_ >= std::chrono::seconds(1)) limit_ += rise_each_second;
    const Count taken = std::min(wanted, limit_ - given_);
    given_ += taken;
    if (taken > 0) last_taken_ = now;
    return taken;
  }
  void give_back(Count bytes) { given_ -= bytes; }

  bool is_spent() const { return given_ == limit_; }
  void double_limit() { limit_ = std::max(limit_, 2 * given_); }

 private:
  Count limit_ = first_limit;
  Count given_ = 0;
  Time last_taken_;
};

}  // namespace weft
