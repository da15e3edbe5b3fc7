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

  // These can end no wait of the program's.
  greeting = Signal::first_uncounted,  // makes the connection that the others use
  stalled,                             // every rank of the sender's subtree has stalled
  probe,                               // asks whether they have been still since
  still,                               // they have; it carries their counts
  moved,                               // one has not
  collect,                             // the sender takes hang reports; `number` is the HangCause
  collector_wanted,                    // asks to be sent `collect`, for the same
};

}  // namespace weft::signals
