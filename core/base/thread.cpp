#include "core/base/thread.hpp"

#include <csignal>
#include <memory>
#include <system_error>

namespace weft {
namespace {

// glibc takes static thread-local data out of a stack, and its default size may hold little else.
constexpr std::size_t own_stack = 1 << 20;

using Work = std::function<void()>;

void* run(void* work) noexcept {
  (*std::unique_ptr<Work>(static_cast<Work*>(work)))();
  return nullptr;
}

// A fault whose signal is blocked kills the process, past the program's handler.
sigset_t all_but_faults() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) {
    sigdelset(&signals, fault);
  }
  return signals;
}

}  // namespace

void Thread::start(const char* name, Work work) {
  join();
  auto* const handed_over = new Work(std::move(work));
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  std::size_t stack = 0;
  pthread_attr_getstacksize(&attributes, &stack);
  pthread_attr_setstacksize(&attributes, stack + own_stack);

  // A new thread inherits its maker's mask.
  const sigset_t blocked = all_but_faults();
  sigset_t before;
  pthread_sigmask(SIG_SETMASK, &blocked, &before);
  pthread_t handle{};
  const int failure = pthread_create(&handle, &attributes, run, handed_over);
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
  if (failure != 0) {
    delete handed_over;
    throw std::system_error(failure, std::generic_category());
  }
  pthread_setname_np(handle, name);
  handle_ = handle;
}

void Thread::set_policy(int policy) {
  const sched_param no_priority{};
  if (handle_) pthread_setschedparam(*handle_, policy, &no_priority);
}

void Thread::join() {
  if (handle_) pthread_join(*handle_, nullptr);
  forget();
}

void Thread::detach() {
  if (handle_) pthread_detach(*handle_);
  forget();
}

}  // namespace weft
