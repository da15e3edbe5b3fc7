#include "transports/shm/cpu_balancer.hpp"

#include <algorithm>
#include <cstdlib>

namespace weft::shm {
namespace {

// A look reads every seat, so it is rarer in a fuller job.
constexpr std::chrono::microseconds between_looks_on_a_core{100};
constexpr int looks_until_stale = 16;

}  // namespace

CpuBalancer::CpuBalancer(std::span<Seat> seats, std::size_t own, int ranks_per_core)
    : seats_(seats), own_(seats[own]), between_looks_(between_looks_on_a_core * ranks_per_core) {}

std::optional<int> CpuBalancer::better_cpu(int here, const Cpus& allowed, Time now) const {
  if (allowed.size() < 2 || !std::ranges::binary_search(allowed, here)) return std::nullopt;
  std::vector<int> ranks_on(allowed.back() + 1);
  for (const Seat& seat : seats_) {
    if (now - seat.seen.load(std::memory_order_relaxed) > between_looks_ * looks_until_stale) {
      return std::nullopt;
    }
    if (const int cpu = seat.cpu.load(std::memory_order_relaxed); cpu <= allowed.back()) {
      ++ranks_on[cpu];
    }
  }
  std::optional<int> best;
  for (const int cpu : allowed) {
    const bool nearer = !best || std::abs(cpu - here) < std::abs(*best - here);
    if (nearer && ranks_on[cpu] + 2 <= ranks_on[here]) best = cpu;
  }
  return best;
}

void CpuBalancer::look(Time now) {
  const int here = sched_getcpu();
  if (here < 0 || std::this_thread::get_id() != thread_) return;
  next_look_ = now + between_looks_;
  own_.cpu.store(here, std::memory_order_relaxed);
  own_.seen.store(now, std::memory_order_relaxed);
  if (!better_cpu(here, allowed_at_first_, now)) return;

  // The program may have bound itself since.
  const Cpus allowed = allowed_cpus();
  const std::optional<int> there = better_cpu(here, allowed, now);
  if (!there) return;
  // Before the move, so that the next rank to run here does not follow.
  own_.cpu.store(*there, std::memory_order_relaxed);
  if (CpuMask({*there}).bind()) CpuMask(allowed).bind();
}

}  // namespace weft::shm
