#pragma once

#include <pthread.h>

#include <csignal>
#include <memory>
#include <thread>

namespace weft {

// Starts a thread that takes no signals, since those are for the program's threads. Throws
// std::system_error if it cannot.
template <class Function>
std::thread start_thread(const char* name, Function function) {
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  // A new thread inherits its maker's mask.
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const auto restore = [](const sigset_t* mask) { pthread_sigmask(SIG_SETMASK, mask, nullptr); };
  const std::unique_ptr<sigset_t, decltype(restore)> restorer(&before, restore);
  std::thread thread(std::move(function));
  pthread_setname_np(thread.native_handle(), name);
  return thread;
}

}  // namespace weft
