#pragma once

#include "abi/bindings/collective_buffers.hpp"
#include "abi/bindings/frame/observe.hpp"

// The functions that the marks `checked` and `unbuffered` of the API tables name. One serves the
// blocking, non-blocking and persistent form of its operation; `request` is null for the first.
namespace weft::bindings::checks {

// Ends every checked call, once its findings are printed.
int settled(int code);

// The datatype of all blocks, or an array with that of each.
struct Types {
  Types(MPI_Datatype all) : one(all) {}            // NOLINT(google-explicit-constructor)
  Types(const MPI_Datatype* list) : each(list) {}  // NOLINT(google-explicit-constructor)

  MPI_Datatype one = MPI_DATATYPE_NULL;
  std::optional<const MPI_Datatype*> each;
};

// point_to_point.cpp. These stand in for their bindings.

using SendCheck = int(Proceed&, const void* buf, Count count, MPI_Datatype datatype, int dest,
                      int tag, MPI_Comm comm);
using StartedSendCheck = int(Proceed&, const void* buf, Count count, MPI_Datatype datatype,
                             int dest, int tag, MPI_Comm comm, MPI_Request* request);
SendCheck send, ssend, bsend;
StartedSendCheck isend, issend, ibsend;

// How a call that receives ends: with a status, or with a request.
struct Result {
  Result(MPI_Status* status)  // NOLINT(google-explicit-constructor)
      : status(wanted_status(status, "status")) {}
  Result(MPI_Request* request)  // NOLINT(google-explicit-constructor)
      : request(required(request, "request")) {}

  MPI_Status* status = nullptr;
  MPI_Request* request = nullptr;
};

int recv(Proceed&, void* buf, Count count, MPI_Datatype datatype, int source, int tag,
         MPI_Comm comm, Result result);
using SendrecvCheck = int(Proceed&, const void* sendbuf, Count sendcount, MPI_Datatype sendtype,
                          int dest, int sendtag, void* recvbuf, Count recvcount,
                          MPI_Datatype recvtype, int source, int recvtag, MPI_Comm comm,
                          Result result);
using ReplaceCheck = int(Proceed&, void* buf, Count count, MPI_Datatype datatype, int dest,
                         int sendtag, int source, int recvtag, MPI_Comm comm, Result result);
SendrecvCheck sendrecv;
ReplaceCheck sendrecv_replace;
int mprobe(Proceed&, int source, int tag, MPI_Comm comm, MPI_Message* message, MPI_Status* status);
int improbe(Proceed&, int source, int tag, MPI_Comm comm, int* flag, MPI_Message* message,
            MPI_Status* status);
int mrecv(Proceed&, void* buf, Count count, MPI_Datatype datatype, MPI_Message* message,
          Result result);
using PartitionedCheck = int(Proceed&, int partitions, Count count, MPI_Datatype datatype, int rank,
                             int tag, MPI_Comm comm, MPI_Request* request);
PartitionedCheck psend_init, precv_init;

// requests.cpp

int new_request(Proceed&, MPI_Request* request);
int start(Proceed&, MPI_Request* request);
int startall(Proceed&, int count, MPI_Request* requests);
int request_free(Proceed&, MPI_Request* request);
// For the calls that must wait for all of their requests, that may retire some, and that only look.
int wait(Proceed&, MPI_Request* requests, int count = 1);
int test(Proceed&, MPI_Request* requests, int count = 1);
int peek(Proceed&, const MPI_Request* requests, int count);
int request_get_status(Proceed&, MPI_Request request);

// collectives.cpp

int collective(Proceed&, MPI_Comm comm, MPI_Request* request = nullptr);
int comm_free(Proceed&, MPI_Comm* comm);
int comm_revoke(Proceed&, MPI_Comm comm);
int comm_and_group(Proceed&, MPI_Comm comm, MPI_Group group);
int two_comms(Proceed&, MPI_Comm one, MPI_Comm other);
int two_groups(Proceed&, MPI_Group one, MPI_Group other);

int bcast(Proceed&, void*& buffer, Count count, MPI_Datatype datatype, int root, MPI_Comm comm,
          MPI_Request* request = nullptr);
int gather(Proceed&, const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void*& recvbuf,
           Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
           MPI_Request* request = nullptr);
int gatherv(Proceed&, const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void*& recvbuf,
            Numbers recvcounts, Numbers displs, MPI_Datatype recvtype, int root, MPI_Comm comm,
            MPI_Request* request = nullptr);
int scatter(Proceed&, const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void*& recvbuf,
            Count recvcount, MPI_Datatype recvtype, int root, MPI_Comm comm,
            MPI_Request* request = nullptr);
int scatterv(Proceed&, const void* sendbuf, Numbers sendcounts, Numbers displs,
             MPI_Datatype sendtype, void*& recvbuf, Count recvcount, MPI_Datatype recvtype,
             int root, MPI_Comm comm, MPI_Request* request = nullptr);
// These four also serve the neighbourhood collectives.
int allgather(Proceed&, const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void*& recvbuf,
              Count recvcount, MPI_Datatype recvtype, MPI_Comm comm,
              MPI_Request* request = nullptr);
int allgatherv(Proceed&, const void* sendbuf, Count sendcount, MPI_Datatype sendtype,
               void*& recvbuf, Numbers recvcounts, Numbers displs, MPI_Datatype recvtype,
               MPI_Comm comm, MPI_Request* request = nullptr);
int alltoall(Proceed&, const void* sendbuf, Count sendcount, MPI_Datatype sendtype, void*& recvbuf,
             Count recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request* request = nullptr);
int alltoallv(Proceed&, const void* sendbuf, Numbers sendcounts, Numbers sdispls, Types sendtypes,
              void*& recvbuf, Numbers recvcounts, Numbers rdispls, Types recvtypes, MPI_Comm comm,
              MPI_Request* request = nullptr);
int reduce(Proceed&, const void* sendbuf, void*& recvbuf, Count count, MPI_Datatype datatype,
           MPI_Op op, int root, MPI_Comm comm, MPI_Request* request = nullptr);
int allreduce(Proceed&, const void* sendbuf, void*& recvbuf, Count count, MPI_Datatype datatype,
              MPI_Op op, MPI_Comm comm, MPI_Request* request = nullptr);
int exscan(Proceed&, const void* sendbuf, void*& recvbuf, Count count, MPI_Datatype datatype,
           MPI_Op op, MPI_Comm comm, MPI_Request* request = nullptr);
int reduce_scatter(Proceed&, const void* sendbuf, void*& recvbuf, Numbers recvcounts,
                   MPI_Datatype datatype, MPI_Op op, MPI_Comm comm, MPI_Request* request = nullptr);
int reduce_scatter_block(Proceed&, const void* sendbuf, void*& recvbuf, Count recvcount,
                         MPI_Datatype datatype, MPI_Op op, MPI_Comm comm,
                         MPI_Request* request = nullptr);

// files.cpp

int file_open(Proceed&, MPI_Comm comm, MPI_File* file);
int file_close(Proceed&, MPI_File* file);
int file_collective(Proceed&, MPI_File file);
int file_read(Proceed&, MPI_File file, void* buf, Count count, MPI_Datatype datatype,
              MPI_Request* request = nullptr);
int file_write(Proceed&, MPI_File file, const void* buf, Count count, MPI_Datatype datatype,
               MPI_Request* request = nullptr);

// windows.cpp

int win_create(Proceed&, MPI_Comm comm, MPI_Win* win, const void* base = nullptr, Count size = 0);
int win_attach(Proceed&, MPI_Win win, const void* base, Count size);
int win_free(Proceed&, MPI_Win* win);
int put(Proceed&, const void* origin, Count count, MPI_Datatype datatype, int rank,
        Count displacement, Count target_count, MPI_Datatype target_type, MPI_Win win,
        MPI_Request* request = nullptr);
int get(Proceed&, void* origin, Count count, MPI_Datatype datatype, int rank, Count displacement,
        Count target_count, MPI_Datatype target_type, MPI_Win win, MPI_Request* request = nullptr);
int accumulate(Proceed&, const void* origin, Count count, MPI_Datatype datatype, int rank,
               Count displacement, Count target_count, MPI_Datatype target_type, MPI_Op op,
               MPI_Win win, MPI_Request* request = nullptr);
int get_accumulate(Proceed&, const void* origin, Count count, MPI_Datatype datatype, void* result,
                   Count result_count, MPI_Datatype result_type, int rank, Count displacement,
                   Count target_count, MPI_Datatype target_type, MPI_Op op, MPI_Win win,
                   MPI_Request* request = nullptr);
int fetch_and_op(Proceed&, const void* origin, void* result, MPI_Datatype datatype, int rank,
                 Count displacement, MPI_Op op, MPI_Win win);
int compare_and_swap(Proceed&, const void* origin, const void* compare, void* result,
                     MPI_Datatype datatype, int rank, Count displacement, MPI_Win win);
int win_fence(Proceed&, int assertion, MPI_Win win);
int win_post(Proceed&, MPI_Group group, int assertion, MPI_Win win);
int win_start(Proceed&, MPI_Group group, int assertion, MPI_Win win);
int win_complete(Proceed&, MPI_Win win);
int win_wait(Proceed&, MPI_Win win, const int* flag = nullptr);
int win_lock(Proceed&, MPI_Win win, int assertion, std::optional<int> rank = {},
             int type = MPI_LOCK_SHARED);
int win_unlock(Proceed&, MPI_Win win, std::optional<int> rank = {});
int win_flush(Proceed&, MPI_Win win, std::optional<int> rank = {});
int win_flush_local(Proceed&, MPI_Win win, std::optional<int> rank = {});

}  // namespace weft::bindings::checks

// unbuffered.cpp: the standard sends under WEFT_BUFFERING=0.
namespace weft::bindings::unbuffered {

checks::SendCheck send;
checks::StartedSendCheck isend, send_init;
checks::SendrecvCheck sendrecv;
checks::ReplaceCheck sendrecv_replace;

}  // namespace weft::bindings::unbuffered
