#pragma once

#include <poll.h>

#include <algorithm>
#include <chrono>
#include <functional>
#include <initializer_list>

namespace weft {

// Work that must go on while a rank waits, such as polling a provider. It may be empty.
using Meanwhile = std::function<void()>;

// How a rank waits for others before it has an engine.
struct StartupWait {
  using Clock = std::chrono::steady_clock;

  StartupWait for_at_most(Clock::duration time) const {
    return {lifeline, meanwhile, std::min(deadline, Clock::now() + time)};
  }
  bool is_over() const { return Clock::now() >= deadline; }

  // The first of the descriptors that is ready, or -1 at the deadline. Throws if the launcher has
  // gone.
  int first_ready(std::initializer_list<pollfd> wanted) const;
  // For a rank whose partner has gone. That one knows the cause, and some launchers print only the
  // first report, so this waits a moment to be ended.
  void let_other_report() const;

  int lifeline = -1;
  Meanwhile meanwhile{};  // called every millisecond
  Clock::time_point deadline = Clock::time_point::max();
};

}  // namespace weft
