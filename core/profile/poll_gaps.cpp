#include "core/profile/poll_gaps.hpp"

#include <algorithm>
#include <ctime>
#include <utility>

namespace weft::profile {
namespace {

// A turn of a loop in Python fits in it.
constexpr Nanos longest_empty_gap = 5'000;
// What a sleep and a wake-up may cost.
constexpr Nanos most_cpu_time_of_sleep = 100'000;
// A poll that took longer has probably given up its core.
constexpr Nanos most_cpu_time_of_poll = 20'000;

// It is a system call, so only long gaps are worth it.
Nanos thread_cpu_time() {
  timespec time{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
  return (time.tv_sec * 1'000'000'000) + time.tv_nsec;
}

}  // namespace

void PollGaps::begin_loop() { expected_cpu_time_ = thread_cpu_time(); }

bool PollGaps::was_idle(Nanos gap, Nanos duration) {
  expected_cpu_time_ += std::min(duration, most_cpu_time_of_poll);
  if (gap <= longest_empty_gap) {
    expected_cpu_time_ += gap;
    return true;
  }
  const Nanos used = thread_cpu_time();
  const Nanos in_gap = used - std::exchange(expected_cpu_time_, used);
  return in_gap < std::min(gap / 2, most_cpu_time_of_sleep);
}

}  // namespace weft::profile
