#pragma once

#include "abi/objects.hpp"

// The world model: what lies between MPI_Init and MPI_Finalize.
namespace weft {

// Null before Init and after Finalize.
inline Comm* comm_world() { return object_at<Comm>(Comm::world_index); }
inline Comm* comm_self() { return object_at<Comm>(Comm::self_index); }
// Null unless this job was spawned, and once the program has freed it.
inline Comm* parent_comm = nullptr;

// Throws if the world has ever been opened.
void require_no_world();
// Init: makes the predefined communicators. The engine has been started.
void open_world();
// Finalize: deletes the attributes of MPI_COMM_SELF, newest first, then those of MPI_COMM_WORLD,
// resets their send buffers, and leaves the engine after a barrier. The world is finalized
// afterwards, even if a callback failed. Throws unless the world is open.
void close_world();

// MPI_Initialized, which stays true after Finalize, and MPI_Finalized. They need no lock.
bool world_initialized();
bool world_finalized();

}  // namespace weft
