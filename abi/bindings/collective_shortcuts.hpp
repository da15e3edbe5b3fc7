#pragma once

#include "abi/bindings/frame/shortcuts.hpp"

// Collectives of no data, which have nothing to wait for.
namespace weft::bindings::shortcut {

// Whether the ranks of this communicator, if it is one, have `rank` among them.
[[gnu::always_inline]] inline bool skip_collective(MPI_Comm handle, int rank = 0) {
  Comm* comm = live_comm(handle);
  return comm != nullptr && is_rank(rank, comm->remote_size()) && comm->collectives().try_skip();
}

[[gnu::always_inline]] inline bool bcast(void* buffer, Count count, MPI_Datatype datatype,
                                         int root_rank, MPI_Comm comm) {
  return count == 0 && plain_bytes(buffer, 0, datatype) == 0 && skip_collective(comm, root_rank);
}

[[gnu::always_inline]] inline bool alltoall(const void* sendbuf, Count sendcount,
                                            MPI_Datatype sendtype, void* recvbuf, Count recvcount,
                                            MPI_Datatype recvtype, MPI_Comm comm) {
  return sendcount == 0 && recvcount == 0 && sendtype == recvtype && !is_odd(sendbuf) &&
         plain_bytes(recvbuf, 0, recvtype) == 0 && skip_collective(comm);
}

[[gnu::always_inline]] inline bool allgather(auto... arguments) { return alltoall(arguments...); }

}  // namespace weft::bindings::shortcut
