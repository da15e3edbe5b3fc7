#pragma once

#include "core/runtime/launchers/launcher.hpp"
#include "core/runtime/launchers/launcher_monitor.hpp"

// What is read from the calling thread's stack, so that calls need not record it.
namespace weft {

// The MPI call that this thread is in.
CallSite find_call_site();

// Gives the launcher this thread's frames, the innermost first. In a signal handler, where it is
// safe, they begin where the signal struck.
void send_backtrace(Launcher& launcher, bool in_handler);

}  // namespace weft
