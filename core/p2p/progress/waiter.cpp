#include "core/p2p/progress/waiter.hpp"

#include <poll.h>
#include <sched.h>
#include <sys/eventfd.h>

#include <algorithm>
#include <boost/container/small_vector.hpp>

namespace weft {
namespace {

// Lets threads that wait for the engine lock have it before this one takes it back.
void give_way(const EngineLock& lock) {
  for (int turn = 0; turn < 64 && lock.wanted(); ++turn) sched_yield();
}

}  // namespace

// The alarm is made now, so that a sleep never needs a descriptor, nor takes the program's last.
Waiter::Waiter(ProgressLoop& loop)
    : policy(loop.config),
      loop_(loop),
      lock_(loop.lock),
      alarm_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "make an eventfd") {}

void Waiter::note_idle(Clock::time_point now) const {
  for (const auto& source : loop_.sources) source->note_idle(now);
  loop_.packets.sender.summon_awaited();
}

void Waiter::yield() {
  if (++yields_ % WaitPolicy::yields_per_clock_reading == 0) note_idle(loop_.config.now());
  const Unlocked unlocked(lock_);
  sched_yield();
}

template <class Pause>
void Waiter::idle(const Condition& over, const Pause& pause) {
  idler_ = &over;
  {
    const Unlocked unlocked(lock_);
    pause();
  }
  idler_ = nullptr;
}

bool Waiter::take_timed_turn(PollDepth depth) {
  const bool streamed = is_streaming_.value_or(false);
  const Clock::time_point start = streamed ? last_turn_ : loop_.config.now();
  const bool moved = loop_.progress(depth);
  if (moved) {
    is_streaming_.reset();
  } else if (!is_streaming_) {
    bool any = false;
    loop_.endpoints.for_each([&](const Endpoint& each) { any |= each.is_streaming(); });
    is_streaming_ = any;
  }
  last_turn_ = moved || is_streaming_.value_or(false) ? loop_.config.now() : start;
  if (moved || streamed) time_moving_ += last_turn_ - start;
  return moved;
}

void Waiter::block(const Condition& over, const Request* awaited) {
  blocked_.add(1);
  const Clock::time_point blocked_since = loop_.config.now();
  note_idle(blocked_since);
  stirred = true;
  is_streaming_.reset();
  const Clock::duration moved_before = time_moving_;
  wait_out(over, blocked_since);
  stirred = true;
  if (listener != nullptr) {
    const Clock::duration idle = loop_.config.now() - blocked_since - (time_moving_ - moved_before);
    listener->waited(std::max(idle, Clock::duration()), awaited);
  }
  ++ended_waits;
  note_visit();
  blocked_.add(-1);
}

void Waiter::stand_in(Condition over) {
  loop_.enter_background();
  while (!over()) {
    if (!loop_.progress(PollDepth::quick) && !has_sleeper_) sleep(over, std::nullopt);
    const Unlocked unlocked(lock_);
    give_way(lock_);
  }
  loop_.leave_background();
  stirred = true;
}

void Waiter::wait_out(const Condition& over, Clock::time_point blocked_since) {
  Clock::time_point idle_since = blocked_since;
  Clock::duration idle_for{};
  bool moved = false;
  for (int turn = 1;; ++turn) {
    if (idler_ != nullptr) {
      follow(over);
    } else if (moved || idle_for < policy.spin_time) {
      idle(over, [&] { lock_.wanted() ? give_way(lock_) : relax_cpu(); });
    } else if (idle_for < WaitPolicy::yield_time || has_sleeper_) {
      idle(over, [] { sched_yield(); });
    } else {
      sleep(over, blocked_since);
    }
    if (over()) return;

    moved = take_turn(PollDepth::quick);
    if (over()) return;
    if (moved) {
      stirred = true;
      idle_for = {};
      idle_since = {};
      turn = 0;
    } else if (idle_for >= policy.spin_time || turn % WaitPolicy::spins_per_clock_reading == 0) {
      const Clock::time_point now = loop_.config.now();
      if (idle_since == Clock::time_point()) idle_since = now;
      idle_for = now - idle_since;
      note_idle(now);
    }
    loop_.relieve_starving_senders(blocked_since);
  }
}

void Waiter::sleep(const Condition& over, std::optional<Clock::time_point> blocked_since) try {
  if (loop_.packets.sender.return_buffers()) return;
  bool can_be_woken = true;
  boost::container::small_vector<pollfd, 8> watched{{loop_.config.lifeline, POLLRDHUP, 0},
                                                    {alarm_.get(), POLLIN, 0}};
  for (const auto& source : loop_.sources) {
    watched.push_back({source->begin_sleep(), POLLIN, 0});
    can_be_woken &= watched.back().fd >= 0;
  }
  has_sleeper_ = true;

  int ready = 0;
  for (Clock::duration span = WaitPolicy::first_sleep; ready == 0; span *= 8) {
    if (blocked_since) loop_.relieve_starving_senders(*blocked_since);
    const bool moved = take_turn(PollDepth::thorough);
    loop_.has_new_work = false;
    stirred |= moved;
    if (moved || over() || idler_ != nullptr) break;
    if (blocked_since) report_stall(over);
    if (over() || loop_.has_tasks()) break;
    span =
        std::min<Clock::duration>(span, !can_be_woken ? WaitPolicy::longest_sleep_without_descriptor
                                        : loop_.endpoints.has_starving_senders()
                                            ? WaitPolicy::longest_sleep_with_starving_senders
                                            : WaitPolicy::longest_sleep);
    const timespec timeout{.tv_sec = 0, .tv_nsec = std::chrono::nanoseconds(span).count()};
    sleeper_thread_ = std::this_thread::get_id();
    sleeper_ = &over;
    const auto pause = [&] { ready = ppoll(watched.data(), watched.size(), &timeout, nullptr); };
    if (blocked_since) {
      idle(over, pause);
    } else {
      const Unlocked unlocked(lock_);
      pause();
    }
    sleeper_thread_ = {};
  }

  has_sleeper_ = false;
  for (const auto& source : loop_.sources) source->end_sleep();
  eventfd_t rung = 0;
  if (watched[1].revents != 0) eventfd_read(alarm_.get(), &rung);
  if (watched[0].revents != 0) fail(ErrorClass::proc_aborted, "the launcher has gone");
  if (ready > 0) stirred |= take_turn(PollDepth::thorough);
} catch (...) {
  loop_.give_up();
}

void Waiter::report_stall(const Condition& over) {
  const Clock::time_point now = loop_.config.now();
  const bool begins = std::exchange(stirred, false);
  Monitor* monitor = loop_.monitor;
  if (monitor != nullptr &&
      (std::exchange(monitor->has_news, false) || (!begins && now >= next_report_))) {
    // The progress thread may be in the middle of a task, such as a write to a file.
    stirred = loop_.has_background();
    Stall stall{{over.needs()}};
    for (const Follower& follower : followers_) stall.waits.push_back(follower.over.needs());
    monitor->inspect(stall);
  } else if (!begins) {
    return;
  }
  next_report_ = now + WaitPolicy::longest_sleep;
}

void Waiter::follow(const Condition& over) {
  Follower follower{over};
  sem_init(&follower.bell, 0, 0);
  followers_.push_back(follower);
  {
    const Unlocked unlocked(lock_);
    const Clock::time_point sleep_at = Clock::now() + WaitPolicy::follower_yield_time;
    while ((Clock::now() < sleep_at ? sem_trywait(&follower.bell) : sem_wait(&follower.bell)) !=
           0) {
      sched_yield();
    }
  }
  sem_destroy(&follower.bell);
}

void Waiter::wake_followers() {
  bool poller_coming = idler_ != nullptr;
  const auto wake = [](Follower* follower) { sem_post(&follower->bell); };
  for (auto follower = followers_.begin(); follower != followers_.end();) {
    const bool over = follower->over();
    poller_coming |= over;  // It will release the lock, and so come here, in its turn.
    follower = over ? followers_.erase_and_dispose(follower, wake) : std::next(follower);
  }
  if (!poller_coming && !followers_.empty()) followers_.pop_front_and_dispose(wake);
}

bool Waiter::before_release() {
  wake_followers();
  const bool another_sleeps =
      sleeper_thread_ != std::thread::id() && sleeper_thread_ != std::this_thread::get_id();
  if (another_sleeps &&
      ((*sleeper_)() || loop_.has_new_work || loop_.has_work() || loop_.packets.sender.in_burst() ||
       loop_.endpoints.has_starving_senders())) {
    sleeper_thread_ = {};
    eventfd_write(alarm_.get(), 1);
  }
  return has_sleeper_ || !followers_.empty();
}

void Waiter::after_poll(bool moved) {
  note_visit();
  loop_.relieve_starving_senders(Clock::time_point::max());
  if (moved) {
    empty_polls_ = 0;
  } else if (++empty_polls_ == WaitPolicy::empty_polls_per_yield) {
    empty_polls_ = 0;
    loop_.packets.sender.summon_awaited();
    // A yield to a thread that only computes would cost a whole time slice.
    if (policy.yields || lock_.wanted()) yield();
  }
}

}  // namespace weft
