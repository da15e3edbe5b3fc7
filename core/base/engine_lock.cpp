#include "core/base/engine_lock.hpp"

#include <mutex>
#include <thread>

namespace weft::engine_lock {
namespace {
constexpr int yields_before_sleeping = 50;
std::mutex mutex;
}  // namespace

void enable() {
  if (enabled) return;
  mutex.lock();
  enabled = true;
}

void acquire() {
  if (mutex.try_lock()) return;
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

void release() {
  if (before_release != nullptr) before_release();
  mutex.unlock();
}

}  // namespace weft::engine_lock
