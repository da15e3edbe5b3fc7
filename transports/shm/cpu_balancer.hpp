#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <thread>

#include "core/runtime/cpus.hpp"

namespace weft::shm {

// Keeps ranks that share CPUs evenly spread over them. The fullest CPU sets a job's pace, and the
// kernel is slow to move tasks that yield all the time, since their caches seem hot.
//
// Each rank notes where it is. One whose CPU has two ranks more than another moves there, and stays
// unbound. Nobody moves unless all have been waiting lately: one that has not may be asleep, and
// then only the kernel knows the load.
class CpuBalancer {
 public:
  using Time = std::chrono::steady_clock::time_point;

  // In memory that the ranks share, and zero at first.
  struct Seat {
    std::atomic<Time> seen;
    std::atomic<int> cpu;
  };

  // Only the thread that makes it is counted and moved.
  CpuBalancer(std::span<Seat> seats, std::size_t own, int ranks_per_core);

  // For a rank that is about to give up its CPU.
  void attend(Time now) {
    if (now >= next_look_) [[unlikely]]
      look(now);
  }

  // The nearest of the allowed CPUs that has at least two ranks fewer than `here`.
  std::optional<int> better_cpu(int here, const Cpus& allowed, Time now) const;

 private:
  void look(Time now);

  std::span<Seat> seats_;
  Seat& own_;
  Time::duration between_looks_;
  Time next_look_;
  Cpus allowed_at_first_ = allowed_cpus();  // saves most looks a system call
  std::thread::id thread_ = std::this_thread::get_id();
};

}  // namespace weft::shm
