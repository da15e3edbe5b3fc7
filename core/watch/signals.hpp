#pragma once

#include "core/p2p/protocol/engine_config.hpp"
#include "core/p2p/protocol/protocol.hpp"

// The kinds of Signal. A query and its answer say who began the search, and its number there.
namespace weft::signals {

enum : std::uint32_t {
  inquiry,   // asks to be sent `finished` when it is true
  finished,  // the sender is in MPI_Finalize, and no message follows
  query,     // asks to be sent `blocked` if it is true
  blocked,   // the sender waits, and so does everyone that it waits for
};

}  // namespace weft::signals
