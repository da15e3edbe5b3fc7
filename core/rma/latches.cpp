#include "core/rma/latches.hpp"

#include <sched.h>

#include <algorithm>

#include "core/p2p/progress/engine.hpp"

namespace weft::rma {
namespace {

using namespace std::chrono_literals;

constexpr int spins_before_yielding = 64;
constexpr Clock::duration courtesy = 200us;
constexpr Clock::duration yield_time = 2ms;
constexpr Clock::duration sleep_time = 100us;

// Nothing announces that a lock is free, so a waiter keeps looking.
template <class Test>
void retry(Engine& engine, const Test& over) {
  const Clock::time_point since = Clock::now();
  for (int turn = 0;; ++turn) {
    const Clock::duration waited = Clock::now() - since;
    if (over(waited)) return;
    if (turn < spins_before_yielding) {
      relax_cpu();
      continue;
    }
    poll(engine);
    const Unlocked unlocked(engine.lock());
    waited < yield_time ? std::this_thread::yield() : std::this_thread::sleep_for(sleep_time);
  }
}

}  // namespace

void Latch::contend() {
  for (int turn = 0;
       held_.load(std::memory_order_relaxed) || held_.exchange(true, std::memory_order_acquire);) {
    if (turn < spins_before_yielding) {
      ++turn;
      relax_cpu();
    } else {
      sched_yield();
    }
  }
}

bool EpochLock::try_lock(LockType type) {
  std::int32_t holders = holders_.load(std::memory_order_relaxed);
  const bool shared = type == LockType::shared;
  while (shared ? holders != writer : holders == 0) {
    if (holders_.compare_exchange_weak(holders, shared ? holders + 1 : writer)) return true;
  }
  return false;
}

void EpochLock::lock(Engine& engine, LockType type) {
  if (waiters_ > 0) {
    retry(engine, [&](Clock::duration waited) { return waiters_ == 0 || waited > courtesy; });
  }
  if (try_lock(type)) return;
  ++waiters_;
  retry(engine, [&](Clock::duration /*waited*/) { return try_lock(type); });
  --waiters_;
}

void EpochLock::unlock(LockType type) { holders_ -= type == LockType::shared ? 1 : writer; }

void lock_all(Engine& engine, std::span<Locks> all) {
  const auto release = [](Locks& locks) { locks.epoch.unlock(LockType::shared); };
  for (auto awaited = all.begin(); awaited != all.end();) {
    awaited->epoch.lock(engine, LockType::shared);
    const auto busy = std::ranges::find_if(all, [&](Locks& locks) {
      return &locks != &*awaited && !locks.epoch.try_lock(LockType::shared);
    });
    if (busy != all.end()) {
      std::for_each(all.begin(), busy, release);
      if (awaited > busy) release(*awaited);
    }
    awaited = busy;
  }
}

}  // namespace weft::rma
