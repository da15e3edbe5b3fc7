#include "core/p2p/progress/waiter.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>

#include "core/p2p/progress/engine.hpp"
#include "core/p2p/protocol/tagged/tagged_protocol.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

// Being woken takes tens of microseconds, so a caller sleeps only once that no longer matters.
constexpr Clock::duration spin_time = 30us;
constexpr Clock::duration yield_time = 2ms;
constexpr Clock::duration follower_yield_time = 100us;
constexpr int spins_per_clock_reading = 32;

// Senders read a sleeper's flag without a fence, so one may miss a flag that was set just now. The
// short first sleep finds its packet; later ones are bounded only as a safeguard.
constexpr Clock::duration first_sleep = 200us;
constexpr Clock::duration longest_sleep = 100ms;
constexpr Clock::duration longest_sleep_with_starving_senders = 5ms;
constexpr Clock::duration longest_sleep_without_descriptor = 1ms;

// A program that computes between its tests should not lose the core at each one.
constexpr int empty_polls_per_yield = 16;

Waiter* threaded_waiting = nullptr;

// Lets threads that wait for the engine lock have it before this one takes it back.
void give_way() {
  for (int turn = 0; turn < 64 && engine_lock::wanted(); ++turn) sched_yield();
}

// The engine lock keeps writers apart, so this needs no atomic instruction.
template <class T>
void add_under_lock(std::atomic<T>& counter, int step) {
  counter.store(counter.load(std::memory_order_relaxed) + step, std::memory_order_relaxed);
}

}  // namespace

template <class Pause>
void Waiter::idle(const Condition& over, const Pause& pause) {
  idler_ = &over;
  {
    const Unlocked unlocked;
    pause();
  }
  idler_ = nullptr;
}

void Waiter::wake_others_on_release() {
  threaded_waiting = this;
  engine_lock::before_release = [] { threaded_waiting->wake_others(); };
}

void Waiter::block(const Condition& over) {
  if (engine_lock::enabled) wake_others_on_release();
  add_under_lock(blocked_, 1);
  const Clock::time_point blocked_since = Clock::now();
  engine_.keep_spread(blocked_since);
  stirred_ = true;
  wait_out(over, blocked_since);
  stirred_ = true;
  if (engine_.config().times_waits) time_blocked_ += Clock::now() - blocked_since;
  ++ended_waits_;
  note_visit();
  add_under_lock(blocked_, -1);
}

void Waiter::stand_in(Condition over) {
  wake_others_on_release();
  engine_.enter_background();
  while (!over()) {
    if (!engine_.progress(PollDepth::quick) && !has_sleeper_) sleep(over, std::nullopt);
    const Unlocked unlocked;
    give_way();
  }
  engine_.leave_background();
  stirred_ = true;
}

bool Waiter::has_stand_in() const { return engine_.has_background(); }

void Waiter::wait_out(const Condition& over, Clock::time_point blocked_since) {
  const Clock::duration spinning = engine_.config().crowded() ? 0us : spin_time;
  Clock::time_point idle_since = blocked_since;
  Clock::duration idle_for{};
  bool moved = false;
  for (int turn = 1;; ++turn) {
    if (idler_ != nullptr) {
      follow(over);
    } else if (moved || idle_for < spinning) {
      idle(over, [] { engine_lock::enabled ? give_way() : relax_cpu(); });
    } else if (idle_for < yield_time || has_sleeper_) {
      idle(over, [] { sched_yield(); });
    } else {
      sleep(over, blocked_since);
    }
    if (over()) return;

    moved = engine_.progress(PollDepth::quick);
    if (over()) return;
    if (moved) {
      stirred_ = true;
      idle_for = {};
      idle_since = {};
      turn = 0;
    } else if (idle_for >= spinning || turn % spins_per_clock_reading == 0) {
      const Clock::time_point now = Clock::now();
      if (idle_since == Clock::time_point()) idle_since = now;
      idle_for = now - idle_since;
      engine_.keep_spread(now);
    }
    relieve_senders(blocked_since);
  }
}

[[gnu::always_inline]] inline void Waiter::relieve_senders(Clock::time_point blocked_since) {
  if (engine_.offload() != nullptr || engine_.inbox().has_starving_senders()) [[unlikely]]
    relieve_starving_senders(blocked_since);
}

[[gnu::noinline]] void Waiter::relieve_starving_senders(Clock::time_point blocked_since) {
  TaggedProtocol* offload = engine_.offload();
  try {
    if (offload != nullptr) offload->relieve_starving_senders(blocked_since);
    if (!engine_.inbox().has_starving_senders()) return;
    engine_.inbox().relieve_starving_senders(Clock::now(), blocked_since);
  } catch (...) {
    engine_.give_up();
  }
}

void Waiter::sleep(const Condition& over, std::optional<Clock::time_point> blocked_since) try {
  if (engine_.outbox().return_buffers()) return;
  if (engine_lock::enabled && !alarm_) alarm_ = Descriptor(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
  bool can_be_woken = alarm_ || !engine_lock::enabled;
  boost::container::small_vector<pollfd, 8> watched{{engine_.config().lifeline, POLLRDHUP, 0},
                                                    {alarm_.get(), POLLIN, 0}};
  for (const auto& transport : engine_.transports()) {
    watched.push_back({transport->begin_sleep(), POLLIN, 0});
    can_be_woken &= watched.back().fd >= 0;
  }
  has_sleeper_ = true;

  int ready = 0;
  for (auto span = first_sleep; ready == 0; span = std::min(span * 8, longest_sleep)) {
    if (blocked_since) relieve_senders(*blocked_since);
    const bool moved = engine_.progress(PollDepth::thorough);
    has_new_work_ = false;
    stirred_ |= moved;
    if (moved || over() || idler_ != nullptr) break;
    if (blocked_since) report_lull(over);
    if (over() || engine_.has_tasks()) break;
    if (engine_.inbox().has_starving_senders()) {
      span = std::min(span, longest_sleep_with_starving_senders);
    }
    if (!can_be_woken) span = std::min(span, longest_sleep_without_descriptor);
    const timespec timeout{.tv_sec = 0, .tv_nsec = std::chrono::nanoseconds(span).count()};
    sleeper_thread_ = std::this_thread::get_id();
    sleeper_ = &over;
    const auto pause = [&] { ready = ppoll(watched.data(), watched.size(), &timeout, nullptr); };
    if (blocked_since) {
      idle(over, pause);
    } else {
      const Unlocked unlocked;
      pause();
    }
    sleeper_thread_ = {};
  }

  has_sleeper_ = false;
  for (const auto& transport : engine_.transports()) transport->end_sleep();
  eventfd_t rung = 0;
  if (watched[1].revents != 0) eventfd_read(alarm_.get(), &rung);
  if (watched[0].revents != 0) fail(ErrorClass::proc_aborted, "the launcher has gone");
  if (ready > 0) stirred_ |= engine_.progress(PollDepth::thorough);
} catch (...) {
  engine_.give_up();
}

void Waiter::report_lull(const Condition& over) {
  const Clock::time_point now = Clock::now();
  if (std::exchange(stirred_, false)) {
    lull_since_ = now;
  } else if (now >= next_report_ && watcher) {
    Stall lull{lull_since_, {over.needs()}};
    for (const Follower& follower : followers_) lull.waits.push_back(follower.over.needs());
    watcher(lull);
  } else {
    return;
  }
  next_report_ = now + longest_sleep;
}

void Waiter::follow(const Condition& over) {
  Follower follower{over};
  sem_init(&follower.bell, 0, 0);
  followers_.push_back(follower);
  {
    const Unlocked unlocked;
    const Clock::time_point sleep_at = Clock::now() + follower_yield_time;
    while ((Clock::now() < sleep_at ? sem_trywait(&follower.bell) : sem_wait(&follower.bell)) !=
           0) {
      sched_yield();
    }
  }
  sem_destroy(&follower.bell);
}

void Waiter::wake_others() {
  bool poller_coming = idler_ != nullptr;
  const auto wake = [](Follower* follower) { sem_post(&follower->bell); };
  for (auto follower = followers_.begin(); follower != followers_.end();) {
    const bool over = follower->over();
    poller_coming |= over;  // It will release the lock, and so come here, in its turn.
    follower = over ? followers_.erase_and_dispose(follower, wake) : std::next(follower);
  }
  if (!poller_coming && !followers_.empty()) followers_.pop_front_and_dispose(wake);

  if (sleeper_thread_ == std::thread::id() || sleeper_thread_ == std::this_thread::get_id()) return;
  if ((*sleeper_)() || has_new_work_ || engine_.has_work() || engine_.outbox().in_burst() ||
      engine_.inbox().has_starving_senders()) {
    sleeper_thread_ = {};
    eventfd_write(alarm_.get(), 1);
  }
}

void Waiter::after_poll(bool moved) {
  note_visit();
  relieve_senders(Clock::time_point::max());
  if (moved) {
    empty_polls_ = 0;
  } else if (++empty_polls_ == empty_polls_per_yield) {
    empty_polls_ = 0;
    // A yield to a thread that only computes would cost a whole time slice.
    if (engine_.config().crowded() || engine_lock::wanted()) engine_.give_turn();
  }
}

}  // namespace weft
