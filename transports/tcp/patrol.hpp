#pragma once

#include <algorithm>
#include <chrono>
#include <optional>

#include "core/transport/transport.hpp"

namespace weft::tcp {

// Times the rounds in which a transport drops strangers and checks its connections' health.
class Patrol {
 public:
  static constexpr std::chrono::seconds max_time_unproved{10};

  // If a round is due, the time before which a connection must have come to be overdue with its
  // proof.
  std::optional<Clock::time_point> begin_round(std::chrono::seconds timeout) {
    const Clock::time_point now = Clock::now();
    if (now < next_round_) return std::nullopt;
    next_round_ = now + period;
    return now - std::min(timeout, max_time_unproved);
  }

 private:
  static constexpr std::chrono::seconds period{1};

  Clock::time_point next_round_;
};

}  // namespace weft::tcp
