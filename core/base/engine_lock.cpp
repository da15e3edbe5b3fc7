#include "core/base/engine_lock.hpp"

#include <dlfcn.h>
#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <memory>
#include <thread>

#include "core/base/relax_cpu.hpp"

namespace weft {
namespace {

constexpr int yields_before_sleeping = 50;
constexpr int spins_before_yielding = 100;
// A revocation costs microseconds, so the bias returns ever later to a program that causes many.
constexpr unsigned most_turns_before_bias = 1 << 20;
// Stands in for a barrier that the kernel refuses, as under a later seccomp filter.
constexpr std::chrono::milliseconds store_settles{10};

bool membarrier(int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; }

}  // namespace

// A program's ThreadSanitizer sees the mutex and not the bias, and would report false races.
void EngineLock::adopt() {
  if (owner_ != nullptr || dlsym(RTLD_DEFAULT, "__tsan_acquire") != nullptr) return;
  if (!membarrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED)) return;
  owner_ = __builtin_thread_pointer();
  owners_turns_ = turns_before_bias_;
}

bool EngineLock::take_mutex() {
  const void* const self = __builtin_thread_pointer();
  if (!mutex_.try_lock()) {
    // The lock is held briefly, and a sleep on it would cost tens of microseconds.
    contenders_.fetch_add(1, std::memory_order_relaxed);
    int yields = 0;
    while (!mutex_.try_lock() && ++yields < yields_before_sleeping) std::this_thread::yield();
    if (yields == yields_before_sleeping) mutex_.lock();
    contenders_.fetch_sub(1, std::memory_order_relaxed);
  }
  const bool revokes = self != owner_ && biased_to_.load(std::memory_order_relaxed) != nullptr;
  if (revokes) {
    contenders_.fetch_add(1, std::memory_order_relaxed);
    bias_to(nullptr, std::memory_order_seq_cst);
    if (!membarrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) std::this_thread::sleep_for(store_settles);
    for (int spins = 0; is_owner_inside(); ++spins) {
      if (spins < spins_before_yielding) {
        relax_cpu();
      } else {
        std::this_thread::sleep_for(std::chrono::microseconds(10));
      }
    }
    contenders_.fetch_sub(1, std::memory_order_relaxed);
  }
  mutex_holder_.store(self, std::memory_order_relaxed);
  depth_ = 1;
  const bool is_biased = biased_to_.load(std::memory_order_relaxed) != nullptr;
  owners_turns_ = is_biased ? turns_before_bias_ : (self == owner_ ? owners_turns_ + 1 : 0);
  return revokes;
}

void EngineLock::leave_mutex(bool restores_bias) {
  const bool has_waiters = client_ != nullptr && client_->before_release();
  depth_ = 0;
  mutex_holder_.store(nullptr, std::memory_order_relaxed);
  // Those that wait rely on `before_release`, which a release by bias does not run.
  bias_to(restores_bias && !has_waiters ? owner_ : nullptr, std::memory_order_release);
  if (restores_bias && owner_ == __builtin_thread_pointer())
    gate_.store(owner_, std::memory_order_release);
  mutex_.unlock();
}

[[gnu::noinline]] void EngineLock::lock_mutex() {
  const void* const self = __builtin_thread_pointer();
  const void* const holder = mutex_holder_.load(std::memory_order_relaxed);
  if (holder == self || (holder == nullptr && is_owner_inside() && self == owner_)) {
    ++depth_;
    return;
  }
  if (take_mutex()) turns_before_bias_ = std::min(2 * turns_before_bias_, most_turns_before_bias);
}

[[gnu::noinline]] void EngineLock::unlock_mutex() {
  if (--depth_ == 0 && mutex_holder_.load(std::memory_order_relaxed) != nullptr) {
    leave_mutex(owners_turns_ >= turns_before_bias_);
  }
}

bool EngineLock::reset_after_fork() {
  const bool held = !mutex_.try_lock() || is_owner_inside();
  std::construct_at(&mutex_);
  biased_to_ = shortcuts_for_ = mutex_holder_ = owner_ = nullptr;
  gate_ = this;
  contenders_ = depth_ = 0;
  return held;
}

}  // namespace weft
