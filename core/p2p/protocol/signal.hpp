#pragma once

#include <cstdint>

#include "core/runtime/peer.hpp"

namespace weft {

// What ranks of one job tell each other about their waits, over either protocol.
struct Signal {
  enum class Kind : std::uint32_t {
    inquiry,   // asks to be sent `finished` when it is true
    finished,  // the sender is in MPI_Finalize, and no message follows
    query,     // asks to be sent `blocked` if it is true
    blocked,   // the sender waits, and so does everyone that it waits for
  };

  Kind kind = Kind::inquiry;
  // Of a query and its answer: who began the search, and its number there.
  PeerId origin = 0;
  std::uint32_t search = 0;
};

}  // namespace weft
