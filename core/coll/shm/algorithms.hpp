#pragma once

#include "core/coll/operations.hpp"

// The algorithms in a team's shared memory, for the selection table. They serve blocking calls
// only, and take their steps at once.
//
// Each definition opens with its cost. p is the number of ranks, d the depth of their tree, which
// is about log8 p, n the size of a whole vector and b that of one rank's block.
namespace weft::coll::shm {

class ShmTeam;

// flat.cpp
bool fits_flat(const Operands& call, int ranks);
void flat_barrier(ShmTeam& shm, int tag);
void flat_allreduce(ShmTeam& shm, int tag, const Allreduce& call);
void barrier_flat(const Subteam& subteam, const Barrier& call);
void allreduce_flat(const Subteam& subteam, const Allreduce& call);

// bcast.cpp
void bcast_by_ring(const Subteam& subteam, const Bcast& call);

// reductions.cpp
void barrier_by_counters(const Subteam& subteam, const Barrier& call);
void reduce_by_cells(const Subteam& subteam, const Reduce& call);
void reduce_by_slices(const Subteam& subteam, const Reduce& call);
void allreduce_by_combining(const Subteam& subteam, const Allreduce& call);
void allreduce_by_slices(const Subteam& subteam, const Allreduce& call);

// exchanges.cpp
void allgather_by_windows(const Subteam& subteam, const Allgather& call);
void alltoall_by_stages(const Subteam& subteam, const Alltoall& call);

}  // namespace weft::coll::shm
