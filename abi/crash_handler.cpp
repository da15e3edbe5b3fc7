#include "abi/crash_handler.hpp"

#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>

#include "core/base/files.hpp"
#include "core/base/settings.hpp"
#include "core/watch/call_site.hpp"

namespace weft {
namespace {

// The walk takes the loader's lock, which a stuck thread may hold.
constexpr unsigned seconds_for_backtrace = 5;

Launcher* backtrace_reader = nullptr;
pid_t traced_process = 0;  // a child that it forks is no rank
std::array<struct sigaction, SIGSYS + 1> earlier_actions;
std::atomic<pid_t> tracing_thread = 0;
std::atomic<int> fatal_signal = 0;
int abort_status = 0;
std::string_view abort_reason;
// Lets the handler run when the stack has overflowed. It takes memory only then.
alignas(16) std::array<char, 64 << 10> handler_stack;

// The signal is blocked in its handler. So it strikes as that returns, and a core dump shows the
// program's own frame.
void pass_signal_on(int signal) {
  sigaction(signal, &earlier_actions[signal], nullptr);
  raise(signal);
}

void unblock_signal(int signal) {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, signal);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

void send_backtrace_or(void (*give_up)(int), bool in_handler) {
  std::signal(SIGALRM, give_up);
  unblock_signal(SIGALRM);
  alarm(seconds_for_backtrace);
  send_backtrace(*backtrace_reader, in_handler);
  alarm(0);
}

// For a walk that is stuck, or has itself crashed on a damaged stack.
void give_up_backtrace(int /*signal*/) {
  unblock_signal(fatal_signal);
  pass_signal_on(fatal_signal);
}

// The launcher's own way to abort allocates, which a handler must not.
void abort_without_backtrace(int /*signal*/) {
  write_all(STDERR_FILENO, abort_reason);
  write_all(STDERR_FILENO, "\n");
  _exit(abort_status);
}

// It reads no siginfo_t, since a program's later handler may call it without one.
void handle_crash(int signal) {
  if (getpid() != traced_process) return pass_signal_on(signal);
  pid_t first = 0;
  if (tracing_thread.compare_exchange_strong(first, gettid())) {
    fatal_signal = signal;
    send_backtrace_or(give_up_backtrace, true);
  } else if (first != gettid()) {
    sleep(seconds_for_backtrace);  // the first thread ends the process
  } else if (fatal_signal != 0) {
    return give_up_backtrace(signal);
  }
  pass_signal_on(signal);
}

// gfortran's handler prints a backtrace that lacks the MPI call, and dies; it runs after Weft's.
// The kernel is asked, because ThreadSanitizer's sigaction does not admit to its own handlers.
bool may_take_over(int signal) {
  struct {
    void* handler;
    std::array<std::uint64_t, 3> rest;
  } action{};
  if (syscall(SYS_rt_sigaction, signal, nullptr, &action, sizeof(std::uint64_t)) < 0) return false;
  Dl_info owner{};
  return action.handler == nullptr || (dladdr(action.handler, &owner) != 0 &&
                                       std::strstr(owner.dli_fname, "/libgfortran") != nullptr);
}

}  // namespace

void install_crash_handler(Launcher& launcher) {
  if (!launcher.shows_backtraces() || !settings().backtrace) return;
  backtrace_reader = &launcher;
  traced_process = getpid();
  if (stack_t present{}; may_take_over(SIGSEGV) && sigaltstack(nullptr, &present) == 0 &&
                         (present.ss_flags & SS_DISABLE) != 0) {
    const stack_t own{handler_stack.data(), 0, handler_stack.size()};
    sigaltstack(&own, nullptr);
  }
  struct sigaction action {};
  action.sa_handler = handle_crash;
  action.sa_flags = SA_ONSTACK;
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, SIGSYS}) {
    if (may_take_over(signal)) sigaction(signal, &action, &earlier_actions[signal]);
  }
}

bool sends_backtraces() { return getpid() == traced_process; }

void send_abort_backtrace(int status, std::string_view reason) {
  pid_t first = 0;
  if (!sends_backtraces() || !tracing_thread.compare_exchange_strong(first, gettid())) return;
  abort_status = status;
  abort_reason = reason;
  send_backtrace_or(abort_without_backtrace, false);
}

}  // namespace weft
