#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdint>

namespace weft {

// Says whether a process has left a long transfer pending and gone to compute, and wakes its
// progress thread. It may lie in memory that the processes of a host share, and is zero at first.
struct Presence {
  bool is_away() const { return away.load(std::memory_order_relaxed); }

  // For a peer that waits for the process. It wakes the thread once for each absence.
  void summon() {
    if (!is_away() || !away.exchange(false)) return;
    summoned = true;
    ring();
  }

  void ring() {
    ++bell;
    syscall(SYS_futex, &bell, FUTEX_WAKE, 1);
  }
  // Ends early if the bell has rung since it showed `heard`.
  void nap(std::uint32_t heard, std::chrono::nanoseconds span) {
    const timespec timeout{.tv_sec = 0, .tv_nsec = span.count()};
    syscall(SYS_futex, &bell, FUTEX_WAIT, heard, &timeout);
  }

  std::atomic<bool> away;
  std::atomic<bool> summoned;
  std::atomic<std::uint32_t> bell;
};

}  // namespace weft
