#pragma once

#include "abi/bindings/frame/shortcuts.hpp"

// Collectives of no data, which have nothing to wait for. They take no lock: a program makes
// one collective call at a time on a communicator, and does not free its arguments meanwhile.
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

[[gnu::always_inline]] inline bool reduce(const void* sendbuf, void* recvbuf, Count count,
                                          MPI_Datatype type_handle, MPI_Op op_handle, int root_rank,
                                          MPI_Comm comm) {
  if (count != 0 || is_odd(sendbuf)) return false;
  const Datatype* datatype = ObjectCache<Datatype>::find_quickly(type_handle);
  const Op* op = ObjectCache<Op>::find_quickly(op_handle);
  return datatype != nullptr && is_plain(recvbuf, 0, *datatype) && op != nullptr &&
         op->is_known_to_suit(*datatype) && skip_collective(comm, root_rank);
}

[[gnu::always_inline]] inline bool allreduce(const void* sendbuf, void* recvbuf, Count count,
                                             MPI_Datatype datatype, MPI_Op op, MPI_Comm comm) {
  return reduce(sendbuf, recvbuf, count, datatype, op, 0, comm);
}

}  // namespace weft::bindings::shortcut
