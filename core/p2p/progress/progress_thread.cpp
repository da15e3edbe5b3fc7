#include "core/p2p/progress/progress_thread.hpp"

#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <system_error>

#include "core/base/log.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/p2p/progress/waiter.hpp"

namespace weft {
namespace {

// The thread takes over after one or two naps without a visit from the program. Each look costs a
// few microseconds, often of the program's own core, so they are rarer if nobody awaits an answer.
constexpr std::chrono::milliseconds nap_while_serving{1};
constexpr std::chrono::milliseconds nap_while_delivering{5};
// While the thread lasts, putting it on duty needs no system call.
constexpr int idle_naps_before_ending = 20;

ProgressThread* process_thread = nullptr;

}  // namespace

class ProgressThread::Share final : public Counted {
 public:
  explicit Share(ProgressThread& thread) : thread_(thread) { ++thread_.shares_; }
  ~Share() override { --thread_.shares_; }

 private:
  ProgressThread& thread_;
};

void ProgressThread::attach(Engine& engine) {
  process_thread = new ProgressThread(engine);
  engine_lock::before_return = [] { return process_thread->before_return(); };
}

Ref<Counted> ProgressThread::share(Engine& engine) {
  if (process_thread == nullptr) attach(engine);
  if (const std::error_code failure = process_thread->go_on_duty()) {
    fail(ErrorClass::other, "cannot start the progress thread: {}", failure.message());
  }
  engine.request_progress();
  return new Share(*process_thread);
}

void ProgressThread::dismiss() {
  if (process_thread == nullptr || !process_thread->thread_.joinable()) return;
  ProgressThread& self = *process_thread;
  engine_lock::enable();
  {
    const std::lock_guard guard(self.mutex_);
    self.stopping_ = true;
  }
  self.bell_.notify_one();
  {
    const Unlocked unlocked;
    self.thread_.join();
  }
  self.stopping_ = false;
  self.state_ = State::absent;
  self.engine_.request_progress();  // turns the lock off
  self.dismissed_ = true;
}

pid_t ProgressThread::id() { return process_thread != nullptr ? process_thread->id_.load() : 0; }

void ProgressThread::forget_after_fork() {
  if (process_thread == nullptr) return;
  const int shares = process_thread->shares_;
  Engine& engine = process_thread->engine_;
  new (process_thread) ProgressThread(engine);
  process_thread->shares_ = shares;
}

bool ProgressThread::is_needed() const { return shares_ > 0 || engine_.owes_deliveries(); }

bool ProgressThread::before_return() {
  if (std::exchange(dismissed_, false) || !is_needed()) {
    if (engine_.waiting().has_stand_in()) return true;
    go_off_duty();
    engine_lock::disable();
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
  engine_lock::enable();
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
  Waiter& waiting = engine_.waiting();
  for (auto seen = waiting.visits(); nap(); seen = waiting.visits()) {
    if (state_ != State::on_duty || !seen || waiting.visits() != seen) continue;
    if (!engine_lock::acquire()) continue;
    const auto relieved = [&] { return stopping_ || waiting.visits() != seen || !is_needed(); };
    waiting.stand_in(Condition(relieved));
    if (!is_needed()) go_off_duty();
    engine_lock::release();
  }
  id_ = 0;
}

}  // namespace weft
