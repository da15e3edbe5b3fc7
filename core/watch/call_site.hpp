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

// Weft's, or a vendor's Fortran or C++ library over it.
bool is_mpi_library(std::string_view path);
// Of a file as the loader names it, which for the program is an empty string.
std::string full_path_of(const char* file);

// Where each site is in the source. Without debugging information the place is "FILE+0x1f". It runs
// addr2line once for each file.
std::vector<SourceLine> find_source_lines(std::span<const CallSite> sites);

// The MPI call that this thread is in.
CallSite find_call_site();

// Gives the launcher this thread's frames, the innermost first. In a signal handler, where it is
// safe, they begin where the signal struck.
void send_backtrace(Launcher& launcher, bool in_handler);

}  // namespace weft
