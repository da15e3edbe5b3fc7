#include "core/p2p/progress_thread.hpp"

#include <pthread.h>

#include <csignal>
#include <system_error>

#include "core/p2p/engine.hpp"
#include "core/p2p/waiting.hpp"

namespace weft {
namespace {

// The thread takes over after one or two of these without a visit from the program. Each look costs
// a few microseconds, often of the program's own core.
constexpr std::chrono::milliseconds nap_time{1};

ProgressThread* running_thread = nullptr;

}  // namespace

Ref<Counted> ProgressThread::share(Engine& engine) {
  engine_lock::enable();
  if (running_thread == nullptr) running_thread = new ProgressThread(engine);
  return running_thread;
}

void ProgressThread::dismiss() {
  if (const Ref<ProgressThread> thread = running_thread) thread->stop();
}

bool ProgressThread::is_running() { return running_thread != nullptr; }

ProgressThread::ProgressThread(Engine& engine) : engine_(engine) {
  // Signals are for the program's threads. A new thread inherits its maker's mask.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  std::error_code failure;
  try {
    thread_ = std::thread(&ProgressThread::run, this);
  } catch (const std::system_error& error) {
    failure = error.code();
  }
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (failure) fail(ErrorClass::other, "cannot start the progress thread: {}", failure.message());
  pthread_setname_np(thread_.native_handle(), "weft-progress");
}

bool ProgressThread::nap() {
  std::unique_lock guard(mutex_);
  return !bell_.wait_for(guard, nap_time, [&] { return stopping_; });
}

void ProgressThread::run() {
  Waiting& waiting = engine_.waiting();
  for (auto seen = waiting.visits(); nap(); seen = waiting.visits()) {
    if (!seen || waiting.visits() != seen) continue;
    const Locked locked;
    const auto relieved = [&] { return stopping_ || waiting.visits() != seen; };
    waiting.stand_in(Condition(relieved));
  }
}

void ProgressThread::stop() {
  if (running_thread != this) return;
  running_thread = nullptr;
  {
    const std::lock_guard guard(mutex_);
    stopping_ = true;
  }
  bell_.notify_one();
  const Unlocked unlocked;
  thread_.join();
}

}  // namespace weft
