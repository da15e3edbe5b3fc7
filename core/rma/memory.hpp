#pragma once

#include <cstdlib>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/coll/sharing.hpp"
#include "core/comm/comm.hpp"
#include "core/rma/control.hpp"
#include "core/runtime/shared_memory.hpp"

// The memory that the library allocates for windows.
namespace weft::rma {

struct Free {
  void operator()(std::byte* memory) const { std::free(memory); }
};
using PrivateMemory = std::unique_ptr<std::byte, Free>;

// Null if there is not so much.
PrivateMemory allocate_private(Count size, Count alignment);

// One rank's part of a shared segment.
struct Wish {
  Count size;
  Count alignment;
};

// Every rank's Control and window memory, which every rank has mapped.
struct WindowMemory {
  Mapping mapping;
  std::span<Control> controls;
  std::vector<std::byte*> bases;
};

// Collective over ranks of one host, which pass the same arguments. Unless the parts are to be
// `contiguous`, each starts on a page of its own. If any rank fails, all throw, or get an empty
// segment if it is optional.
WindowMemory share_segment(Comm& comm, std::span<const Wish> wishes, bool contiguous,
                           coll::Need need);

}  // namespace weft::rma
