#pragma once

#include <semaphore.h>

#include <atomic>
#include <functional>
#include <optional>
#include <thread>

#include "core/base/descriptor.hpp"
#include "core/base/relax_cpu.hpp"
#include "core/p2p/protocol/endpoint.hpp"
#include "core/p2p/request/wait.hpp"

namespace weft {

// A stretch of time in which callers have been blocked and nothing has moved.
struct Stall {
  Clock::time_point since;
  std::vector<Needs> waits;  // the calling thread's comes first
};

// What a blocked caller does while nothing moves: it spins, then yields, then sleeps.
//
// With threads, one blocked caller at a time does that, with the lock released. The others are
// followers: each sleeps until some thread, about to release the lock, finds that its condition
// holds or that nobody is left to poll.
class Waiter {
 public:
  explicit Waiter(Engine& engine) : engine_(engine) {}

  // Goes on with a wait whose first turns of progress did not end it.
  void block(const Condition& over);
  // Follows a poll on behalf of a call that tests and does not wait.
  void after_poll(bool moved);

  // Is called about ten times a second during a lull, by the thread that polls, just after a
  // thorough look. It may end some of the waits.
  std::function<void(const Stall&)> watcher;
  // Ends the lull, for a watcher that has made something move.
  void stir() { stirred_ = true; }
  bool stirred() const { return stirred_; }
  // Summed over threads, if the surroundings ask for it.
  Clock::duration time_blocked() const { return time_blocked_; }

  // Counts the waits that outlasted their first turns.
  std::uint32_t ended_waits() const { return ended_waits_; }
  // Has a thread that sleeps look again.
  void note_new_work() { has_new_work_ = true; }

  // The engine lock keeps writers apart, so this needs no atomic instruction.
  void note_visit() {
    visits_.store(visits_.load(std::memory_order_relaxed) + 1, std::memory_order_relaxed);
  }
  // Changes whenever a caller waits or polls; empty while one waits. It can be
  // read without the lock.
  std::optional<std::uint32_t> visits() const {
    if (blocked_.load(std::memory_order_relaxed) > 0) return std::nullopt;
    return visits_.load(std::memory_order_relaxed);
  }
  // Makes progress for callers that are away, and sleeps as soon as nothing moves. It never keeps
  // one that comes back from polling; the condition should hold from then on.
  void stand_in(Condition over);
  bool has_stand_in() const;

 private:
  struct Follower {
    Condition over;
    sem_t bell{};
    ListHook hook{};
  };

  template <class Pause>
  void idle(const Condition& over, const Pause& pause);
  void wake_others_on_release();
  void wait_out(const Condition& over, Clock::time_point blocked_since);
  // A stand-in is not blocked, and has no time since which it is.
  void sleep(const Condition& over, std::optional<Clock::time_point> blocked_since);
  void follow(const Condition& over);
  void wake_others();
  void report_lull(const Condition& over);
  void relieve_senders(Clock::time_point blocked_since);
  void relieve_starving_senders(Clock::time_point blocked_since);

  Engine& engine_;
  const Condition* idler_ = nullptr;  // of the caller that will poll next
  bool has_sleeper_ = false;          // the transports are prepared for a sleep
  std::thread::id sleeper_thread_;    // while it sleeps and has not been woken
  const Condition* sleeper_ = nullptr;
  Descriptor alarm_;
  List<Follower, ListHook, &Follower::hook> followers_;
  bool has_new_work_ = false;
  std::uint32_t ended_waits_ = 0;
  int empty_polls_ = 0;
  bool stirred_ = true;  // since `lull_since_`, something has moved or a wait has begun or ended
  Clock::time_point lull_since_;
  Clock::time_point next_report_;
  Clock::duration time_blocked_{};
  std::atomic<std::uint32_t> visits_ = 0;
  std::atomic<int> blocked_ = 0;
};

}  // namespace weft
