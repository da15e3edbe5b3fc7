#pragma once

#include "core/comm/comm.hpp"

namespace weft {

// The engine of this process, from its first Init on.
inline Engine* process_engine = nullptr;

// Opens the contexts of MPI_COMM_WORLD, MPI_COMM_SELF and `job_team`. It runs once, before any
// other context is opened, so that they have the same ids in every process. Needs `process_job`.
void open_job_contexts(Engine& engine);

// The whole job, in a context that no communicator uses: where processes meet that share none.
const Team& job_team();
const Ref<Context>& job_context();

// Init: makes MPI_COMM_WORLD and MPI_COMM_SELF. Throws if that has been done before.
void open_world();
// Finalize: deletes the attributes of MPI_COMM_SELF, newest first, then those of MPI_COMM_WORLD,
// and resets their send buffers. The world is finalized afterwards, even if a callback failed.
// Throws unless the world is open.
void close_world();

// MPI_Initialized, which stays true after Finalize, and MPI_Finalized. They need no lock.
bool world_initialized();
bool world_finalized();

}  // namespace weft
