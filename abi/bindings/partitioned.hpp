#pragma once

#include "abi/bindings/transfers.hpp"
#include "core/p2p/request/partitioned.hpp"

namespace weft::bindings {

template <class Partitioned>
MPI_Request make_partitioned(const void* buf, int partitions, Count count, MPI_Datatype datatype,
                             int rank, int tag, Comm& comm) {
  if (partitions < 0) fail(ErrorClass::arg, "the number of partitions {} is negative", partitions);
  Count total = 0;
  if (__builtin_mul_overflow(count, partitions, &total)) {
    fail(ErrorClass::count, "{} partitions of {} elements are too many", partitions, count);
  }
  const Transfer transfer{destination_of(rank, comm.remote_size(), "rank"), tag,
                          message_data(buf, total, datatype)};
  return publish_request(std::make_unique<Partitioned>(comm.team(), transfer, partitions), &comm,
                         overlap_for(transfer.data));
}

inline void psend_init(const void* buf, int partitions, Count count, MPI_Datatype datatype,
                       int dest, int tag, Comm& comm, const Hints& /*info*/, MPI_Request& request) {
  request = make_partitioned<PartitionedSend>(buf, partitions, count, datatype, dest, tag, comm);
}

inline void precv_init(void* buf, int partitions, Count count, MPI_Datatype datatype, int source,
                       int tag, Comm& comm, const Hints& /*info*/, MPI_Request& request) {
  request =
      make_partitioned<PartitionedReceive>(buf, partitions, count, datatype, source, tag, comm);
}

inline void pready_range(int low, int high, MPI_Request request) {
  with_request<PartitionedSend>(request, "a partitioned send", [&](PartitionedSend& send) {
    if (low > high) fail(ErrorClass::arg, "partitions {} to {} are no range", low, high);
    for (int partition = low; partition <= high; ++partition) send.mark_ready(partition);
  });
}

inline void pready(int partition, MPI_Request request) {
  pready_range(partition, partition, request);
}

inline void pready_list(int length, const int* partitions, MPI_Request request) {
  for (const int partition : array_of(partitions, length, "array_of_partitions")) {
    pready(partition, request);
  }
}

inline void parrived(MPI_Request request, int partition, int& flag) {
  flag = 1;
  if (request == MPI_REQUEST_NULL) return;
  with_request<PartitionedReceive>(request, "a partitioned receive", [&](auto& receive) {
    if (!receive.has_arrived(partition)) poll(running_engine());
    flag = receive.has_arrived(partition) ? 1 : 0;
  });
}

}  // namespace weft::bindings
