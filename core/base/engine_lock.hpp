#pragma once

#include <atomic>
#include <mutex>

namespace weft {

// The one lock around an engine. It is biased to one thread, which takes and releases it with a
// plain store each. Any other takes a mutex and revokes the bias, and has the kernel put a memory
// barrier between the owner's store and its second look. The bias returns once the owner is alone.
class EngineLock {
 public:
  // The engine, if the program's calls drive it.
  class Client {
   public:
    // Runs just before each release of the mutex. Returns whether some thread waits in the engine.
    virtual bool before_release() = 0;

   protected:
    ~Client() = default;
  };

  // These need the lock.
  void serve(Client* client) { client_ = client; }
  // Makes the calling thread the owner, unless there is one or the kernel has no such barrier.
  void adopt();
  void admit_threads() { threaded_ = true; }
  // The program may call MPI from several threads at once.
  bool threaded() const { return threaded_; }

  // Whether some thread is waiting to take the lock.
  bool wanted() const { return contenders_.load(std::memory_order_relaxed) > 0; }

  [[gnu::always_inline]] void acquire() {
    if (!try_by_bias()) [[unlikely]]
      lock_mutex();
  }
  [[gnu::always_inline]] void release() { depth_ == 0 ? release_bias() : unlock_mutex(); }

  [[gnu::always_inline]] bool try_by_bias() { return pass_gate(biased_to_, this); }
  // The same, unless shortcuts are forbidden. The test for that costs nothing.
  [[gnu::always_inline]] bool try_for_shortcut() {
    return pass_gate(shortcuts_for_, __builtin_thread_pointer());
  }
  // It needs the lock.
  void forbid_shortcuts() {
    allows_shortcuts_ = false;
    shortcuts_for_.store(nullptr);
  }
  [[gnu::always_inline]] void release_bias() {
    gate_.store(__builtin_thread_pointer(), std::memory_order_release);
  }

  // Runs `work` under the lock, for Weft's own thread. It leaves the bias as it was.
  template <class Work>
  void visit(const Work& work) {
    const bool was_biased = take_mutex();
    work();
    leave_mutex(was_biased);
  }

  // For a forked child, which has none of the other threads. Returns whether one held the lock.
  bool reset_after_fork();

 private:
  [[gnu::always_inline]] bool pass_gate(const std::atomic<const void*>& admitted,
                                        const void* gate_if_refused) {
    const void* const self = __builtin_thread_pointer();
    if (gate_.load(std::memory_order_relaxed) != self) [[unlikely]]
      return false;
    gate_.store(nullptr, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (admitted.load(std::memory_order_acquire) == self) [[likely]]
      return true;
    gate_.store(gate_if_refused, std::memory_order_release);
    return false;
  }
  void bias_to(const void* thread, std::memory_order order) {
    shortcuts_for_.store(allows_shortcuts_ ? thread : nullptr, order);
    biased_to_.store(thread, order);
  }
  void lock_mutex();
  void unlock_mutex();
  bool is_owner_inside() const { return gate_.load(std::memory_order_acquire) == nullptr; }
  // Returns whether it revoked the bias.
  bool take_mutex();
  void leave_mutex(bool restores_bias);

  std::atomic<const void*> biased_to_ = nullptr;
  std::atomic<const void*> shortcuts_for_ = nullptr;  // the same, or null
  // Only the owner writes this: itself while it may try the bias, null while it holds the lock by
  // the bias, and otherwise `this`.
  std::atomic<const void*> gate_ = this;
  bool threaded_ = false;
  bool allows_shortcuts_ = true;
  int depth_ = 0;  // the hold of the mutex, and those of signal handlers that call MPI
  std::atomic<int> contenders_ = 0;
  std::atomic<const void*> mutex_holder_ = nullptr;
  const void* owner_ = nullptr;
  // How often in a row the owner has taken the mutex, and how often it must.
  unsigned owners_turns_ = 0;
  unsigned turns_before_bias_ = 512;
  Client* client_ = nullptr;
  std::mutex mutex_;
};

// Holds the lock for the length of an MPI call.
class Locked {
 public:
  [[gnu::always_inline]] explicit Locked(EngineLock& lock) : lock_(lock) { lock.acquire(); }
  [[gnu::always_inline]] ~Locked() { lock_.release(); }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;

 private:
  EngineLock& lock_;
};

// Gives the lock up around a wait or a user's callback, which may call MPI.
class Unlocked {
 public:
  explicit Unlocked(EngineLock& lock) : lock_(lock) { lock.release(); }
  ~Unlocked() { lock_.acquire(); }
  Unlocked(const Unlocked&) = delete;
  Unlocked& operator=(const Unlocked&) = delete;

 private:
  EngineLock& lock_;
};

}  // namespace weft
