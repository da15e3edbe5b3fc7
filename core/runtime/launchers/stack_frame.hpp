#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace weft {

// One frame of a rank's backtrace. It has a fixed size, since a signal handler cannot allocate.
struct StackFrame {
  std::uint64_t offset = 0;  // in the file
  std::uint64_t in_mpi_library = 0;
  std::array<char, 256> symbol{};  // if the file exports one there
  std::array<char, 1024> file{};
};

// "MPI_Send" for that symbol or for PMPI_Send; empty if it is no MPI function's.
constexpr std::string_view mpi_call_named(std::string_view symbol) {
  if (symbol.starts_with('P')) symbol.remove_prefix(1);
  return symbol.starts_with("MPI") ? symbol : "";
}

}  // namespace weft
