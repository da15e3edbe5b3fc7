#pragma once

#include "core/coll/collectives.hpp"
#include "core/coll/operations.hpp"

// Between two ranks, a short blocking broadcast or reduction is one message, which costs less than
// choosing an algorithm and running it. These send the message that every algorithm would. If one
// returns false, it has done nothing, and the other rank need not know.
namespace weft::coll {

bool try_as_pair(Collectives& collectives, const Bcast& call);
bool try_as_pair(Collectives& collectives, const Reduce& call);

}  // namespace weft::coll
