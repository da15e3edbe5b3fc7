#include "core/rma/latches.hpp"

#include <sched.h>

#include <thread>

#include "core/p2p/progress/engine.hpp"

namespace weft::rma {
namespace {

using namespace std::chrono_literals;

constexpr int spins_before_yielding = 64;
constexpr Clock::duration courtesy = 200us;
constexpr Clock::duration yield_time = 2ms;
constexpr Clock::duration sleep_time = 100us;
// The engine's own wait looks more seldom, but only there can a deadlock be found.
constexpr Clock::duration long_wait = 1s;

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

void Latch::contend(const Team& team) {
  constexpr unsigned yields_per_look = 1024;
  for (unsigned turn = 1;; ++turn) {
    const std::int32_t holder = holder_.load(std::memory_order_relaxed);
    const bool is_free = holder == 0 || (turn % yields_per_look == 0 &&
                                         team.engine().has_died(team.peer(holder - 1)));
    if (is_free && try_take(holder, team)) return;
    turn <= spins_before_yielding ? relax_cpu() : void(sched_yield());
  }
}

bool EpochLock::try_lock(LockType type) {
  for (std::int32_t holders = holders_; admits(holders, type);) {
    if (holders_.compare_exchange_weak(holders, type == LockType::shared ? holders + 1 : writer)) {
      return true;
    }
  }
  return false;
}

void EpochLock::lock(const Team& team, LockType type) {
  Engine& engine = team.engine();
  const auto failure = [&] { return team.context().failure(); };
  const auto is_wanted = [&] { return has_waiters() || has_queue(); };
  if (is_wanted()) {
    retry(engine, [&](Clock::duration waited) { return !is_wanted() || waited > courtesy; });
  }
  if (try_lock(type)) return;
  ++waiters_;
  bool held = false;
  for (;;) {
    retry(engine, [&](Clock::duration waited) {
      return (held = try_lock(type)) || waited > long_wait || failure() != nullptr;
    });
    if (held || failure() != nullptr) break;
    wait_until(engine, [&] { return admits(holders_, type) || failure() != nullptr; });
  }
  --waiters_;
  if (!held) throw Error(*failure());
}

void keep_trying(Engine& engine, const std::function<bool()>& attempt) {
  retry(engine, [&](Clock::duration /*waited*/) { return attempt(); });
}

}  // namespace weft::rma
