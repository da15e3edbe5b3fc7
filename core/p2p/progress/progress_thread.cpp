#include "core/p2p/progress/progress_thread.hpp"

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "core/base/log.hpp"

namespace weft {
namespace {

// The thread takes over after one or two naps without a visit from the program. Each look costs a
// few microseconds, often of the program's own core, so they are rarer if nobody awaits an answer.
constexpr std::chrono::milliseconds nap_while_serving{1};
constexpr std::chrono::milliseconds nap_while_delivering{5};
// While the thread lasts, putting it on duty needs no system call.
constexpr int idle_naps_before_ending = 20;

}  // namespace

class ProgressThread::Lease final : public Counted {
 public:
  explicit Lease(ProgressThread& thread) : thread_(thread) { ++thread_.shares_; }
  ~Lease() override { --thread_.shares_; }

 private:
  ProgressThread& thread_;
};

Ref<Counted> ProgressThread::share() {
  if (const std::error_code failure = go_on_duty()) {
    fail(ErrorClass::other, "cannot start the progress thread: {}", failure.message());
  }
  loop_.request_progress();
  return new Lease(*this);
}

void ProgressThread::dismiss() {
  if (!thread_.joinable()) return;
  loop_.lock.enable();
  {
    const std::lock_guard guard(mutex_);
    stopping_ = true;
  }
  bell_.notify_one();
  {
    const Unlocked unlocked(loop_.lock);
    thread_.join();
  }
  stopping_ = false;
  state_ = State::absent;
  dismissed_ = true;
  loop_.request_progress();  // turns the lock off
}

void ProgressThread::forget_after_fork() {
  std::construct_at(&thread_);
  std::construct_at(&mutex_);
  std::construct_at(&bell_);
  state_ = State::absent;
  id_ = 0;
}

bool ProgressThread::is_needed() const { return shares_ > 0 || loop_.owes_deliveries(); }

bool ProgressThread::before_return() {
  if (std::exchange(dismissed_, false) || !is_needed()) {
    if (loop_.has_background()) return true;
    go_off_duty();
    loop_.lock.disable();
    return false;
  }
  const std::error_code failure = go_on_duty();
  if (failure && !std::exchange(reported_, true)) {
    log("cannot start the progress thread, so messages leave only during MPI calls: {}",
        failure.message());
  }
  return !failure;
}

std::error_code ProgressThread::go_on_duty() {
  if (state_ == State::on_duty) return {};
  loop_.lock.enable();
  if (state_.exchange(State::on_duty) == State::idle) return {};
  const std::error_code failure = start();
  if (failure) state_ = State::absent;
  return failure;
}

void ProgressThread::go_off_duty() {
  if (state_ == State::on_duty) state_.store(State::idle, std::memory_order_relaxed);
}

std::error_code ProgressThread::start() {
  if (thread_.joinable()) thread_.join();
  idle_naps_ = 0;
  // Signals are for the program's threads. A new thread inherits its maker's mask.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::error_code failure;
  try {
    thread_ = std::thread(&ProgressThread::run, this);
    pthread_setname_np(thread_.native_handle(), "weft-progress");
  } catch (const std::system_error& error) {
    failure = error.code();
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  return failure;
}

bool ProgressThread::nap() {
  idle_naps_ = state_ == State::on_duty ? 0 : idle_naps_ + 1;
  if (State idle = State::idle;
      idle_naps_ > idle_naps_before_ending && state_.compare_exchange_strong(idle, State::absent)) {
    return false;
  }
  std::unique_lock guard(mutex_);
  return !bell_.wait_for(guard, shares_ > 0 ? nap_while_serving : nap_while_delivering,
                         [&] { return stopping_; });
}

void ProgressThread::run() {
  id_ = gettid();
  for (auto seen = waiter_.visits(); nap(); seen = waiter_.visits()) {
    if (state_ != State::on_duty || !seen || waiter_.visits() != seen) continue;
    if (!loop_.lock.acquire()) continue;
    const auto relieved = [&] { return stopping_ || waiter_.visits() != seen || !is_needed(); };
    waiter_.stand_in(Condition(relieved));
    if (!is_needed()) go_off_duty();
    loop_.lock.release();
  }
  id_ = 0;
}

}  // namespace weft
