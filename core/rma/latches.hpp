#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include "core/p2p/match/team.hpp"

namespace weft {
class Engine;
}

// The locks of a window, which may lie in shared memory. Zeroed memory holds them unlocked.
namespace weft::rma {

enum class LockType : std::uint8_t { shared, exclusive };

// Held for the length of one accumulate. Taking it is one atomic instruction, which is what the
// operation itself would cost, and it covers types and lengths for which there is none.
class alignas(64) Latch {
 public:
  // The team is the window's. It takes the latch from a holder that has died.
  void lock(const Team& team) {
    if (!try_take(0, team)) [[unlikely]]
      contend(team);
  }
  void unlock() { holder_.store(0, std::memory_order_release); }

 private:
  bool try_take(std::int32_t from, const Team& team) {
    return holder_.compare_exchange_strong(from, team.rank() + 1, std::memory_order_acquire);
  }
  void contend(const Team& team);

  std::atomic<std::int32_t> holder_;  // its rank, plus one
};

class Latched {
 public:
  Latched(Latch& latch, const Team& team) : latch_(latch) { latch.lock(team); }
  Latched(const Latched&) = delete;
  Latched& operator=(const Latched&) = delete;
  ~Latched() { latch_.unlock(); }

 private:
  Latch& latch_;
};

// MPI_Win_lock. A newcomer lets those who already wait go first, but only for a while: a strict
// queue would stall behind a rank that has no core, and would keep a reader out for as long as a
// writer waits for another reader.
//
// The target takes it for the origins that cannot map it. While it `has_queue` of those, whoever
// else takes or releases the lock must then nudge the target.
class alignas(64) EpochLock {
 public:
  bool try_lock(LockType type);
  // Makes progress while it waits. Once a rank of the window has died it throws instead of waiting,
  // since that rank may be the holder.
  void lock(const Team& team, LockType type);
  void unlock(LockType type) { holders_ -= type == LockType::shared ? 1 : writer; }

  // Whether some caller is in `lock`.
  bool has_waiters() const { return waiters_ > 0; }
  bool has_queue() const { return has_queue_; }
  void set_has_queue(bool value) { has_queue_ = value; }

 private:
  static constexpr std::int32_t writer = -1;

  static bool admits(std::int32_t holders, LockType type) {
    return type == LockType::shared ? holders != writer : holders == 0;
  }

  std::atomic<std::int32_t> holders_;
  std::atomic<std::int32_t> waiters_;
  std::atomic<bool> has_queue_;
};

// Makes progress until the attempt succeeds, for what nothing announces.
void keep_trying(Engine& engine, const std::function<bool()>& attempt);

}  // namespace weft::rma
