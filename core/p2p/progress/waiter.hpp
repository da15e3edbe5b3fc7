#pragma once

#include <semaphore.h>

#include <optional>

#include "core/base/descriptor.hpp"
#include "core/base/relax_cpu.hpp"
#include "core/p2p/progress/progress_loop.hpp"
#include "core/p2p/progress/wait_policy.hpp"

namespace weft {

// Carries out the wait policy.
//
// With threads, one blocked caller at a time does that, with the lock released. The others are
// followers: each sleeps until some thread, about to release the lock, finds that its condition
// holds or that nobody is left to poll.
class Waiter final : public EngineLock::Client {
 public:
  explicit Waiter(ProgressLoop& loop);

  // One that spins keeps the lock, so it does not spin while another thread waits.
  int first_turns() const { return blocked_.get() > 0 ? 1 : policy.first_turns; }

  // The first turns of a wait. Returns whether it is over.
  template <class Test>
  [[gnu::always_inline]] bool spin(const Test& over) {
    note_visit();
    for (int turns = first_turns(); turns > 0; --turns) {
      const bool moved = loop_.progress(PollDepth::quick);
      if (over()) return true;
      if (lock_.wanted()) break;
      if (moved || turns == 1) continue;
      policy.yields ? yield() : relax_cpu();
    }
    return false;
  }
  // Goes on with a wait that `spin` did not end.
  void block(const Condition& over, const Request* awaited = nullptr);

  // Waits briefly, and at little cost, for what another process writes in shared memory. It never
  // sleeps. Returns whether the wait is over. `lane` is for `progress_around`.
  template <class Test>
  [[gnu::always_inline]] bool linger(const Test& over, const Matcher* lane) {
    if (!policy.lingers) return false;
    for (std::optional<Clock::time_point> end; policy.yields;) {
      yield();
      if (over()) return true;
      loop_.progress_around(lane);
      const Clock::time_point now = loop_.config.now();
      if (!end) end = now + WaitPolicy::lingering_time;
      if (now > *end) return false;
    }
    for (int turn = 1; turn <= WaitPolicy::lingering_spins && !lock_.wanted(); ++turn) {
      relax_cpu();
      if (over()) return true;
      if (turn % WaitPolicy::spins_per_poll == 0) loop_.progress(PollDepth::quick);
    }
    return false;
  }

  // Follows a poll on behalf of a call that tests and does not wait.
  void after_poll(bool moved);

  // Makes progress for callers that are away, and sleeps as soon as nothing moves. It never keeps
  // one that comes back from polling; the condition should hold from then on.
  void stand_in(Condition over);
  // Changes whenever a caller waits or polls; empty while one waits. It needs no lock.
  std::optional<std::uint32_t> visits() const {
    return blocked_.get() > 0 ? std::nullopt : std::optional(visits_.get());
  }
  // Wakes the other threads whose turn has come.
  bool before_release() override;

  const WaitPolicy policy;
  // Since the present stall began, something has moved or a wait has begun or ended.
  bool stirred = true;
  std::uint32_t ended_waits = 0;     // that outlasted their first turns
  WaitListener* listener = nullptr;  // It hears of every wait if the configuration times them.

 private:
  struct Follower {
    Condition over;
    sem_t bell{};
    ListHook hook{};
  };

  void note_visit() { visits_.add(1); }
  // A turn of progress within a wait.
  bool take_turn(PollDepth depth) {
    return listener == nullptr ? loop_.progress(depth) : take_timed_turn(depth);
  }
  bool take_timed_turn(PollDepth depth);
  void wake_followers();
  // Yields the CPU, with the lock released.
  void yield();
  void note_idle(Clock::time_point now) const;
  template <class Pause>
  void idle(const Condition& over, const Pause& pause);
  void wait_out(const Condition& over, Clock::time_point blocked_since);
  // A stand-in is not blocked, and has no time since which it is.
  void sleep(const Condition& over, std::optional<Clock::time_point> blocked_since);
  void follow(const Condition& over);
  void report_stall(const Condition& over);

  ProgressLoop& loop_;
  EngineLock& lock_;
  SharedCounter visits_;
  SharedCounter blocked_;
  const Condition* idler_ = nullptr;  // of the caller that will poll next
  bool has_sleeper_ = false;          // the transports are prepared for a sleep
  std::thread::id sleeper_thread_;    // while it sleeps and has not been woken
  const Condition* sleeper_ = nullptr;
  Descriptor alarm_;
  List<Follower, ListHook, &Follower::hook> followers_;
  int empty_polls_ = 0;
  unsigned yields_ = 0;
  Clock::time_point next_report_;
  // For the listener: the time of turns that moved something, and of those between the pieces of a
  // long message.
  Clock::duration time_moving_{};
  Clock::time_point last_turn_;
  std::optional<bool> is_streaming_;  // unknown once something has moved
};

}  // namespace weft
