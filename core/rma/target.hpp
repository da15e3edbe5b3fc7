#pragma once

#include <optional>

#include "core/rma/control.hpp"

namespace weft::rma {

// One rank's window. A dynamic one is all of the address space, in bytes.
struct Extent {
  std::byte* base = nullptr;
  Count size = 0;
  Count unit = 1;
};

// A rank's window, and the ways that this process has to it. Commands are always one.
struct Target : Extent {
  bool near = false;               // `base` is an address of this process
  bool open = false;               // by MPI_Win_start or MPI_Win_lock
  std::optional<LockType> held{};  // in `control`
  Control* control = nullptr;      // null if only the target can take its locks
  Neighbour* neighbour = nullptr;  // null unless the kernel copies, and there is a `control`
};

// Of access.
enum class Epoch : std::uint8_t { none, fence, start, lock, lock_all };

}  // namespace weft::rma
