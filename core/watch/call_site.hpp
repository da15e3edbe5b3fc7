#pragma once

#include <cstdint>
#include <string>

#include "core/runtime/launchers/launcher.hpp"

// What is read from the calling thread's stack, so that calls need not record it.
namespace weft {

// Where a program has called MPI.
struct CallSite {
  std::string call;          // "MPI_Recv"
  std::string file;          // of the program or library that made the call
  std::uint64_t offset = 0;  // in that file

  bool operator==(const CallSite&) const = default;
};

// The MPI call that this thread is in.
CallSite find_call_site();

// Gives the launcher this thread's frames, the innermost first. In a signal handler, where it is
// safe, they begin where the signal struck.
void send_backtrace(Launcher& launcher, bool in_handler);

}  // namespace weft
