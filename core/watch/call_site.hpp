#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/runtime/launchers/launcher.hpp"
#include "core/watch/source_lines.hpp"

// What is read from the calling thread's stack, so that calls need not record it.
namespace weft {

// Where a program has called MPI.
struct CallSite {
  std::string call;          // "MPI_Recv"
  std::string file;          // of the program or library that made the call
  std::uint64_t offset = 0;  // in that file
  int line = 0;              // if the file is a Python script, which has no offsets

  auto operator<=>(const CallSite&) const = default;
};

// A frame of the calling thread.
struct Caller {
  std::uintptr_t return_address;
  const std::byte* stack;  // the frame's lowest address
  bool is_layer;           // it only passes a call on: Weft's, a language's, or a PMPI wrapper
  CallSite site;           // of a frame that is no layer
};

// The frames from the one with this return address out to the first that is no layer.
std::vector<Caller> find_callers(const char* call, std::uintptr_t return_address);

// Where each site is in the source. Without debugging information the place is "FILE+0x1f". It runs
// addr2line once for each file.
std::vector<SourceLine> find_source_lines(std::span<const CallSite> sites);

// The MPI call that this thread is in.
CallSite find_call_site();

// Gives the launcher this thread's frames, the innermost first. In a signal handler, where it is
// safe, they begin where the signal struck.
void send_backtrace(Launcher& launcher, bool in_handler);

}  // namespace weft
