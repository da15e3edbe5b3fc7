#include "core/base/engine_lock.hpp"

#include <memory>
#include <mutex>
#include <thread>

namespace weft::engine_lock {
namespace {

constexpr int yields_before_sleeping = 50;
std::mutex mutex;

// Any thread may call MPI_Initialized and its like, at any thread level. Such a call can overlap a
// change of `enabled`, and must neither release nor hand over an engine that is not its own.
std::atomic<std::thread::id> holder;
std::atomic<std::thread::id> watched_caller;

bool is_this_thread(const std::atomic<std::thread::id>& thread) {
  return thread.load(std::memory_order_relaxed) == std::this_thread::get_id();
}

bool is_watching() { return watched_caller.load(std::memory_order_relaxed) != std::thread::id(); }

void unlock() {
  holder.store({}, std::memory_order_relaxed);
  mutex.unlock();
}

[[gnu::noinline]] void contend() {
  // The lock is held briefly, and a sleep on it would cost tens of microseconds.
  contenders.fetch_add(1, std::memory_order_relaxed);
  for (int attempt = 0; !mutex.try_lock(); ++attempt) {
    if (attempt == yields_before_sleeping) {
      mutex.lock();
      break;
    }
    std::this_thread::yield();
  }
  contenders.fetch_sub(1, std::memory_order_relaxed);
}

}  // namespace

void enable() {
  if (enabled) return;
  mutex.lock();
  holder.store(std::this_thread::get_id(), std::memory_order_relaxed);
  enabled = has_epilogue = true;
}

void enable_for_threads() {
  enable();
  threaded = true;
}

void disable() {
  if (!enabled || threaded) return;
  enabled = false;
  unlock();
}

bool acquire() {
  if (!mutex.try_lock()) contend();
  if (!enabled) [[unlikely]] {
    mutex.unlock();
    return false;
  }
  holder.store(std::this_thread::get_id(), std::memory_order_relaxed);
  return true;
}

void release() {
  if (!is_this_thread(holder)) [[unlikely]]
    return;
  if (client != nullptr) client->before_release();
  unlock();
}

void watch_returns() {
  if (client == nullptr) return;
  watched_caller.store(std::this_thread::get_id(), std::memory_order_relaxed);
  if (!has_epilogue) has_epilogue = true;
}

void end_call() {
  if (is_watching() && is_this_thread(threaded ? holder : watched_caller) &&
      !client->before_return()) {
    watched_caller.store({}, std::memory_order_relaxed);
    if (!enabled) has_epilogue = false;
  }
  release();
}

bool reset_after_fork() {
  const bool held = !mutex.try_lock();
  std::construct_at(&mutex);
  contenders = 0;
  holder = watched_caller = std::thread::id();
  enabled = has_epilogue = threaded;
  return held;
}

}  // namespace weft::engine_lock
