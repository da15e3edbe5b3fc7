#include "abi/bindings/buffered.hpp"
#include "abi/bindings/partitioned.hpp"
#include "abi/bindings/point_to_point_shortcuts.hpp"
#include "abi/bindings/probes.hpp"
#include "abi/bindings/transfers.hpp"
#include "core/p2p/request/exchange.hpp"
#include "core/p2p/request/persistent.hpp"

namespace weft::bindings {

// Sends. A ready send is a standard one.

[[gnu::always_inline]] inline void send(const void* buf, Count count, MPI_Datatype datatype,
                                        int dest, int tag, Comm& comm,
                                        SendMode mode = SendMode::standard) {
  const Transfer out = outgoing(buf, count, datatype, dest, tag, comm);
  weft::send(comm.team(), out.rank, tag, out.data, mode);
}

inline void rsend(auto&&... arguments) { send(arguments...); }
inline void ssend(auto&&... arguments) { send(arguments..., SendMode::synchronous); }

[[gnu::always_inline]] inline void isend(const void* buf, Count count, MPI_Datatype datatype,
                                         int dest, int tag, Comm& comm, MPI_Request& request,
                                         SendMode mode = SendMode::standard) {
  const Transfer out = outgoing(buf, count, datatype, dest, tag, comm);
  const bool sent = mode == SendMode::standard &&
                    try_send(comm.team(), out.rank, tag, out.data, SendFlags::burst);
  request = sent ? finished_request() : start_send(out, comm, mode);
}

inline void irsend(auto&&... arguments) { isend(arguments...); }
inline void issend(auto&&... arguments) { isend(arguments..., SendMode::synchronous); }

inline void send_init(const void* buf, Count count, MPI_Datatype datatype, int dest, int tag,
                      Comm& comm, MPI_Request& request, SendMode mode = SendMode::standard) {
  const Transfer out = outgoing(buf, count, datatype, dest, tag, comm);
  request = publish_request(std::make_unique<PersistentSend>(comm.team(), out, mode), &comm,
                            overlap_for(out.data));
}

inline void rsend_init(auto&&... arguments) { send_init(arguments...); }
inline void ssend_init(auto&&... arguments) { send_init(arguments..., SendMode::synchronous); }

// Receives

// Waits for a receive on the stack. A truncated one has a status as well as an error.
[[gnu::always_inline]] inline void report(const Receive& receive, ErrorOwner* owner,
                                          MPI_Status* status) {
  wait(*process_engine, receive);
  write_status(status, receive.status());
  if (receive.error() != nullptr) [[unlikely]]
    throw OwnedError(*receive.error(), owner);
}

[[gnu::noinline]] inline void receive_and_wait(const Transfer& in, Comm& comm, MPI_Status* status) {
  const Ref<Comm> in_use(&comm);  // Another thread may free it meanwhile.
  Receive receive;
  receive.start(comm.team(), in.rank, in.tag, in.data);
  report(receive, &comm, status);
}

[[gnu::always_inline]] inline void receive_blocking(const Transfer& in, Comm& comm,
                                                    MPI_Status* status) {
  if (Status got; try_receive(comm.team(), in.rank, in.tag, in.data, got)) [[likely]]
    return write_status(status, got);
  receive_and_wait(in, comm, status);
}

[[gnu::always_inline]] inline void recv(void* buf, Count count, MPI_Datatype datatype, int source,
                                        int tag, Comm& comm, MPI_Status* status) {
  receive_blocking(incoming(buf, count, datatype, source, tag, comm), comm, status);
}

[[gnu::always_inline]] inline void irecv(void* buf, Count count, MPI_Datatype datatype, int source,
                                         int tag, Comm& comm, MPI_Request& request) {
  const Transfer in = incoming(buf, count, datatype, source, tag, comm);
  request = publish_request(Receive::start_new(comm.team(), in.rank, tag, in.data), &comm,
                            overlap_for(in.data));
}

inline void recv_init(void* buf, Count count, MPI_Datatype datatype, int source, int tag,
                      Comm& comm, MPI_Request& request) {
  const Transfer in = incoming(buf, count, datatype, source, tag, comm);
  request = publish_request(std::make_unique<PersistentReceive>(comm.team(), in), &comm,
                            overlap_for(in.data));
}

// Both at once

inline void sendrecv(const void* sendbuf, Count sendcount, MPI_Datatype sendtype, int dest,
                     int sendtag, void* recvbuf, Count recvcount, MPI_Datatype recvtype, int source,
                     int recvtag, Comm& comm, MPI_Status* status, Replace replace = Replace::no) {
  const Transfer out = outgoing(sendbuf, sendcount, sendtype, dest, sendtag, comm);
  const Transfer in = incoming(recvbuf, recvcount, recvtype, source, recvtag, comm);
  if (try_send(comm.team(), out.rank, sendtag, out.data)) return receive_blocking(in, comm, status);
  const Ref<Comm> in_use(&comm);
  Receive receive;
  exchange(comm.team(), out, in, replace, receive);
  report(receive, &comm, status);
}

inline void sendrecv_replace(void* buf, Count count, MPI_Datatype datatype, int dest, int sendtag,
                             int source, int recvtag, Comm& comm, MPI_Status* status) {
  sendrecv(buf, count, datatype, dest, sendtag, buf, count, datatype, source, recvtag, comm, status,
           Replace::yes);
}

inline void isendrecv(const void* sendbuf, Count sendcount, MPI_Datatype sendtype, int dest,
                      int sendtag, void* recvbuf, Count recvcount, MPI_Datatype recvtype,
                      int source, int recvtag, Comm& comm, MPI_Request& request,
                      Replace replace = Replace::no) {
  const Transfer out = outgoing(sendbuf, sendcount, sendtype, dest, sendtag, comm);
  const Transfer in = incoming(recvbuf, recvcount, recvtype, source, recvtag, comm);
  request = publish_request(
      std::unique_ptr<Request>(new (comm.team().blocks()) Exchange(comm.team(), out, in, replace)),
      &comm, std::max(overlap_for(out.data), overlap_for(in.data)));
}

inline void isendrecv_replace(void* buf, Count count, MPI_Datatype datatype, int dest, int sendtag,
                              int source, int recvtag, Comm& comm, MPI_Request& request) {
  isendrecv(buf, count, datatype, dest, sendtag, buf, count, datatype, source, recvtag, comm,
            request, Replace::yes);
}

// Probes

inline void probe(int source, int tag, Comm& comm, MPI_Status* status) {
  find_message(source, tag, comm, nullptr, status, Patience::wait);
}

inline void iprobe(int source, int tag, Comm& comm, int& flag, MPI_Status* status) {
  flag = find_message(source, tag, comm, nullptr, status, Patience::look) ? 1 : 0;
}

inline void mprobe(int source, int tag, Comm& comm, MPI_Message& message, MPI_Status* status) {
  find_message(source, tag, comm, &message, status, Patience::wait);
}

inline void improbe(int source, int tag, Comm& comm, int& flag, MPI_Message& message,
                    MPI_Status* status) {
  flag = find_message(source, tag, comm, &message, status, Patience::look) ? 1 : 0;
}

// Starts the receive of a probed message, and returns the owner of its errors.
inline Ref<ErrorOwner> receive_probed(Receive& receive, void* buf, Count count,
                                      MPI_Datatype datatype, MPI_Message& handle) {
  UnexpectedMessage* message =
      handle == MPI_MESSAGE_NO_PROC ? nullptr : &object_of<UnexpectedMessage>(handle);
  Ref<ErrorOwner> owner = message != nullptr ? message->owner : nullptr;
  try {
    receive.start(message, message_data(buf, checked_count(count, "count"), datatype));
  } catch (const Error& error) {
    throw OwnedError(error, owner);
  }
  release_message(handle);
  return owner;
}

[[gnu::noinline]] inline void receive_probed_and_wait(void* buf, Count count, MPI_Datatype datatype,
                                                      MPI_Message& message, MPI_Status* status) {
  running_engine();
  Receive receive;
  const Ref<ErrorOwner> owner = receive_probed(receive, buf, count, datatype, message);
  report(receive, owner.get(), status);
}

[[gnu::always_inline]] inline void mrecv(void* buf, Count count, MPI_Datatype datatype,
                                         MPI_Message& handle, MPI_Status* status) {
  UnexpectedMessage* message = object_at<UnexpectedMessage>(index_of<UnexpectedMessage>(handle));
  const Count bytes = shortcut::plain_bytes(buf, count, datatype);
  if (Status got; message != nullptr && bytes >= 0 &&
                  message->try_receive(raw_bytes(buf, bytes), got)) [[likely]] {
    release_message(handle);
    return write_status(status, got);
  }
  receive_probed_and_wait(buf, count, datatype, handle, status);
}

inline void imrecv(void* buf, Count count, MPI_Datatype datatype, MPI_Message& message,
                   MPI_Request& request) {
  auto receive = std::make_unique<Receive>();
  const Ref<ErrorOwner> owner = receive_probed(*receive, buf, count, datatype, message);
  request = publish_request(std::move(receive), owner.get(), Overlap::on_demand);
}

}  // namespace weft::bindings

#include <point_to_point.inc>
