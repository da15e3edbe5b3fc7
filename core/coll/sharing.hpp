#pragma once

#include "core/coll/collectives.hpp"
#include "core/coll/shm/handover.hpp"
#include "core/runtime/shared_memory.hpp"

// Gives the ranks of an intracommunicator on one host the same memory.
namespace weft::coll {

// Rank 0 makes it. If any rank cannot have it, every rank gets an empty mapping, or, if it is
// required, throws MPI_ERR_NO_MEM.
Mapping share_memory(Collectives& all, const char* name, std::size_t size, Need need);

}  // namespace weft::coll
