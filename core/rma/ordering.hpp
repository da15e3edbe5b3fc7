#pragma once

#include <atomic>

// Puts and gets of memory that this process can reach are plain copies, and so are the program's
// own loads and stores. These fences give them the order that the synchronizing calls promise.
// Only `fence_all` is an instruction on x86-64; on aarch64 each is.
namespace weft::rma {

// Earlier gets have read their values before any later access is made.
inline void fence_gets() { std::atomic_thread_fence(std::memory_order_acquire); }

// Beside a message that opens or closes an epoch, whatever transport carries it, or in the place of
// a lock that the program says it does not need.
inline void fence_epoch() { std::atomic_thread_fence(std::memory_order_acq_rel); }

// Earlier puts are visible too, even to a process whose own put a later get misses.
inline void fence_all() { std::atomic_thread_fence(std::memory_order_seq_cst); }

// `fence_all`, just after an atomic read-modify-write, which on x86-64 is such a fence already.
inline void fence_all_after_atomic() {
#ifdef __x86_64__
  std::atomic_signal_fence(std::memory_order_seq_cst);
#else
  fence_all();
#endif
}

}  // namespace weft::rma
