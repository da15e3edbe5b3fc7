#include "abi/check/calls.hpp"
#include "core/p2p/request/exchange.hpp"
#include "core/p2p/request/persistent.hpp"

namespace weft::bindings::unbuffered {
namespace {

// The XMPI protocol has no synchronous sends.
SendMode mode_on(const Comm& comm) {
  return comm.team().context().bare() ? SendMode::standard : SendMode::synchronous;
}

Transfer valid_send(const void* buf, Count count, MPI_Datatype datatype, int dest, int tag,
                    const Comm& comm) {
  return outgoing(buf, checked_count(count, "count"), datatype, dest, checked_tag(tag, "tag"),
                  comm);
}

int exchange_unbuffered(const void* sendbuf, Count sendcount, MPI_Datatype sendtype, int dest,
                        int sendtag, void* recvbuf, Count recvcount, MPI_Datatype recvtype,
                        int source, int recvtag, MPI_Comm handle, checks::Result result,
                        Replace replace) {
  const Ref<Comm> comm(&object_of<Comm>(handle));
  const Transfer out = valid_send(sendbuf, sendcount, sendtype, dest, sendtag, *comm);
  const Transfer in = incoming(recvbuf, checked_count(recvcount, "recvcount"), recvtype, source,
                               tag_pattern(recvtag, "recvtag"), *comm);
  return checks::serve(blame<Comm>(handle), [&] {
    auto both = std::make_unique<Exchange>(comm->team(), out, in, replace, mode_on(*comm));
    if (result.request != nullptr) {
      *result.request = publish_request(std::move(both), comm.get());
      return;
    }
    weft::wait(comm->engine(), *both);
    write_status(result.status, both->status());
    finish(comm->engine(), *both);
  });
}

}  // namespace

int send(Proceed& /*proceed*/, const void* buf, Count count, MPI_Datatype datatype, int dest,
         int tag, MPI_Comm handle) {
  const Comm& comm = object_of<Comm>(handle);
  const Transfer out = valid_send(buf, count, datatype, dest, tag, comm);
  return checks::serve(blame<Comm>(handle),
                       [&] { weft::send(comm.team(), out.rank, tag, out.data, mode_on(comm)); });
}

int isend(Proceed& /*proceed*/, const void* buf, Count count, MPI_Datatype datatype, int dest,
          int tag, MPI_Comm handle, MPI_Request* request) {
  Comm& comm = object_of<Comm>(handle);
  const Transfer out = valid_send(buf, count, datatype, dest, tag, comm);
  return checks::serve(blame<Comm>(handle),
                       [&] { output(request, "request") = start_send(out, comm, mode_on(comm)); });
}

int send_init(Proceed& /*proceed*/, const void* buf, Count count, MPI_Datatype datatype, int dest,
              int tag, MPI_Comm handle, MPI_Request* request) {
  Comm& comm = object_of<Comm>(handle);
  const Transfer out = valid_send(buf, count, datatype, dest, tag, comm);
  return checks::serve(blame<Comm>(handle), [&] {
    output(request, "request") =
        publish_request(std::make_unique<PersistentSend>(comm.team(), out, mode_on(comm)), &comm,
                        overlap_for(out.data));
  });
}

int sendrecv(Proceed& /*proceed*/, const void* sendbuf, Count sendcount, MPI_Datatype sendtype,
             int dest, int sendtag, void* recvbuf, Count recvcount, MPI_Datatype recvtype,
             int source, int recvtag, MPI_Comm comm, checks::Result result) {
  return exchange_unbuffered(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount,
                             recvtype, source, recvtag, comm, result, Replace::no);
}

int sendrecv_replace(Proceed& /*proceed*/, void* buf, Count count, MPI_Datatype datatype, int dest,
                     int sendtag, int source, int recvtag, MPI_Comm comm, checks::Result result) {
  return exchange_unbuffered(buf, count, datatype, dest, sendtag, buf, count, datatype, source,
                             recvtag, comm, result, Replace::yes);
}

}  // namespace weft::bindings::unbuffered
