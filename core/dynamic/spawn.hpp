#pragma once

#include <functional>
#include <vector>

#include "core/comm/comm.hpp"
#include "core/dynamic/spawn_plan.hpp"

namespace weft {

// How many processes of one program were asked for, and how many of them run.
struct SpawnOutcome {
  int wanted = 0;
  int started = 0;
};

// Only the root asks for `orders`. Every rank gets `outcomes`, also if the call then throws.
Ref<Comm> spawn(Comm& comm, int root_rank, const std::function<std::vector<SpawnOrder>()>& orders,
                std::vector<SpawnOutcome>& outcomes);

struct Parents {
  Ref<Comm> comm;                 // null unless this job was spawned
  Errhandler::Action errhandler;  // that its first communicators are to have
};
// For MPI_Init: connects a spawned job to those who wait for it.
Parents meet_parents(Comm& world);

}  // namespace weft
