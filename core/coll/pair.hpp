#pragma once

#include "core/coll/operations.hpp"
#include "core/coll/team_state.hpp"

// Between two ranks, a short blocking broadcast or reduction is one message, which costs less than
// choosing an algorithm and running it. These send the message that every algorithm would. If one
// returns false, it has done nothing, and the other rank need not know.
namespace weft::coll {

bool try_as_pair(TeamState& state, const Bcast& call);
bool try_as_pair(TeamState& state, const Reduce& call);

}  // namespace weft::coll
