#pragma once

#include "core/p2p/match/matcher.hpp"
#include "core/p2p/match/team.hpp"

namespace weft {

// The first unexpected message that a receive with this pattern would get. `probe` waits for one;
// `try_probe` looks at what has arrived, and may return null. Both throw if none can come.
UnexpectedMessage& probe(const Team& team, int source, int tag);
UnexpectedMessage* try_probe(const Team& team, int source, int tag);

}  // namespace weft
