#include "core/base/engine_lock.hpp"

#include <memory>
#include <thread>

namespace weft {
namespace {

constexpr int yields_before_sleeping = 50;
constexpr pthread_t no_thread = 0;

bool is_this_thread(const std::atomic<pthread_t>& thread) {
  return thread.load(std::memory_order_relaxed) == pthread_self();
}

}  // namespace

void EngineLock::unlock() {
  holder_.store(no_thread, std::memory_order_relaxed);
  mutex_.unlock();
}

[[gnu::noinline]] void EngineLock::contend() {
  // The lock is held briefly, and a sleep on it would cost tens of microseconds.
  contenders_.fetch_add(1, std::memory_order_relaxed);
  for (int attempt = 0; !mutex_.try_lock(); ++attempt) {
    if (attempt == yields_before_sleeping) {
      mutex_.lock();
      break;
    }
    std::this_thread::yield();
  }
  contenders_.fetch_sub(1, std::memory_order_relaxed);
}

void EngineLock::enable() {
  if (enabled_) return;
  mutex_.lock();
  holder_.store(pthread_self(), std::memory_order_relaxed);
  enabled_ = has_epilogue_ = true;
}

void EngineLock::enable_for_threads() {
  enable();
  threaded_ = true;
}

void EngineLock::disable() {
  if (!enabled_ || threaded_) return;
  enabled_ = false;
  unlock();
}

bool EngineLock::acquire() {
  if (!mutex_.try_lock()) contend();
  if (!enabled_) [[unlikely]] {
    mutex_.unlock();
    return false;
  }
  holder_.store(pthread_self(), std::memory_order_relaxed);
  return true;
}

void EngineLock::release() {
  if (!is_this_thread(holder_)) [[unlikely]]
    return;
  if (client_ != nullptr) client_->before_release();
  unlock();
}

void EngineLock::watch_returns() {
  if (client_ == nullptr) return;
  watched_caller_.store(pthread_self(), std::memory_order_relaxed);
  if (!has_epilogue_) has_epilogue_ = true;
}

void EngineLock::run_epilogue() {
  if (watched_caller_.load(std::memory_order_relaxed) != no_thread &&
      is_this_thread(threaded_ ? holder_ : watched_caller_) && !client_->before_return()) {
    watched_caller_.store(no_thread, std::memory_order_relaxed);
    if (!enabled_) has_epilogue_ = false;
  }
  release();
}

bool EngineLock::reset_after_fork() {
  const bool held = !mutex_.try_lock();
  std::construct_at(&mutex_);
  contenders_ = 0;
  holder_ = watched_caller_ = no_thread;
  enabled_ = has_epilogue_ = threaded_;
  return held;
}

}  // namespace weft
