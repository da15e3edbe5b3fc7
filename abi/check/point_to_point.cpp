#include "abi/bindings/buffered.hpp"
#include "abi/bindings/probes.hpp"
#include "abi/check/calls.hpp"
#include "core/check/checked_transfer.hpp"

namespace weft::bindings::checks {
namespace {

using check::CheckedTransfer;
using check::Mode;

check::TypedTransfer typed_transfer(int rank, int tag, const void* buf, Count count,
                                    MPI_Datatype datatype) {
  const TypedData typed = typed_data(buf, count, datatype);
  return {{rank, tag, typed.data}, typed.type};
}

check::TypedTransfer typed_send(const void* buf, Count count, MPI_Datatype datatype, int dest,
                                int tag, const Comm& comm) {
  return typed_transfer(destination_of(dest, comm.remote_size()), checked_tag(tag, "tag"), buf,
                        count, datatype);
}

check::TypedTransfer typed_receive(void* buf, Count count, MPI_Datatype datatype, int source,
                                   int tag, const Comm& comm) {
  return typed_transfer(source_of(source, comm.remote_size()), tag_pattern(tag, "tag"), buf, count,
                        datatype);
}

int run_transfer(Comm& comm, CheckedTransfer::Plan plan, Result result,
                 UnexpectedMessage* message = nullptr,
                 std::optional<check::Messages::Ticket> ticket = {}) {
  const Ref<Comm> in_use(&comm);
  plan.blocks = result.request == nullptr;
  plan.persistent = !plan.blocks && makes_persistent_request();
  return serve(no_object, [&] {
    try {
      if (plan.blocks) {
        const CheckedTransfer transfer(checker(), comm, here(), std::move(plan), message, ticket);
        weft::wait(comm.engine(), transfer);
        write_status(result.status, transfer.status());
        if (transfer.error() != nullptr) throw Error(*transfer.error());
        return;
      }
      const Overlap overlap = std::max(plan.out ? overlap_for(plan.out->data) : Overlap{},
                                       plan.in ? overlap_for(plan.in->data) : Overlap{});
      std::unique_ptr<CheckedTransfer> transfer(new (comm.team().blocks()) CheckedTransfer(
          checker(), comm, here(), std::move(plan), message, ticket));
      const Ref<BufferUse> buffers = transfer->buffers();
      *result.request = publish_request(std::move(transfer), &comm, overlap);
      track(*result.request, buffers);
    } catch (const Error& error) {
      throw OwnedError(error, &comm);
    }
  });
}

int send_in_mode(Mode mode, const void* buf, Count count, MPI_Datatype datatype, int dest, int tag,
                 MPI_Comm handle, Result result) {
  Comm& comm = object_of<Comm>(handle);
  return run_transfer(comm,
                      {.out = typed_send(buf, count, datatype, dest, tag, comm),
                       .mode = mode,
                       .send_buffered = send_buffered},
                      result);
}

int exchange_checked(const void* sendbuf, Count sendcount, MPI_Datatype sendtype, int dest,
                     int sendtag, void* recvbuf, Count recvcount, MPI_Datatype recvtype, int source,
                     int recvtag, MPI_Comm handle, Result result, bool replaces) {
  Comm& comm = object_of<Comm>(handle);
  return run_transfer(comm,
                      {.out = typed_send(sendbuf, sendcount, sendtype, dest, sendtag, comm),
                       .in = typed_receive(recvbuf, recvcount, recvtype, source, recvtag, comm),
                       .replaces = replaces},
                      result);
}

// A matched probe counts as the posting of its receive, so the lock is held across both.
int probe_checked(int source, int tag, MPI_Comm handle, int& flag, MPI_Message& message,
                  MPI_Status* status, Patience patience) {
  const Ref<Comm> comm(&object_of<Comm>(handle));
  tag = tag_pattern(tag, "tag");
  status = wanted_status(status, "status");
  return serve(blame<Comm>(handle), [&] {
    flag = find_message(source, tag, *comm, &message, status, patience) ? 1 : 0;
    const Index index = index_of<UnexpectedMessage>(message);
    const UnexpectedMessage* taken = object_at<UnexpectedMessage>(index);
    if (taken == nullptr || !check::is_within_job(*comm)) return;
    check::Messages& messages = checker().messages;
    const auto ticket = messages.post(comm->team(), {taken->source, taken->tag});
    ledger().messages[index] = {here(), messages.match(ticket, taken->status())};
  });
}

// The requests pair up in the order in which they are made, as messages and receives do.
template <class Tell>
int pair_partitioned(Proceed& proceed, int rank, MPI_Comm handle, MPI_Request* request, Tell tell) {
  if (new_request(proceed, request) != MPI_SUCCESS) return proceed();
  const Comm& comm = object_of<Comm>(handle);
  // Threads may make them in one order and come here in another.
  if (rank != MPI_PROC_NULL && check::is_within_job(comm) && !process_lock.threaded())
    tell(comm.team().on_lane(Lane::partition_pairing));
  return MPI_SUCCESS;
}

}  // namespace

int send(Proceed& /*proceed*/, const void* buf, Count count, MPI_Datatype datatype, int dest,
         int tag, MPI_Comm comm) {
  return send_in_mode(Mode::standard, buf, count, datatype, dest, tag, comm, MPI_STATUS_IGNORE);
}

int ssend(Proceed& /*proceed*/, const void* buf, Count count, MPI_Datatype datatype, int dest,
          int tag, MPI_Comm comm) {
  return send_in_mode(Mode::synchronous, buf, count, datatype, dest, tag, comm, MPI_STATUS_IGNORE);
}

int bsend(Proceed& /*proceed*/, const void* buf, Count count, MPI_Datatype datatype, int dest,
          int tag, MPI_Comm comm) {
  return send_in_mode(Mode::buffered, buf, count, datatype, dest, tag, comm, MPI_STATUS_IGNORE);
}

int isend(Proceed& /*proceed*/, const void* buf, Count count, MPI_Datatype datatype, int dest,
          int tag, MPI_Comm comm, MPI_Request* request) {
  return send_in_mode(Mode::standard, buf, count, datatype, dest, tag, comm, request);
}

int issend(Proceed& /*proceed*/, const void* buf, Count count, MPI_Datatype datatype, int dest,
           int tag, MPI_Comm comm, MPI_Request* request) {
  return send_in_mode(Mode::synchronous, buf, count, datatype, dest, tag, comm, request);
}

int ibsend(Proceed& /*proceed*/, const void* buf, Count count, MPI_Datatype datatype, int dest,
           int tag, MPI_Comm comm, MPI_Request* request) {
  return send_in_mode(Mode::buffered, buf, count, datatype, dest, tag, comm, request);
}

int recv(Proceed& /*proceed*/, void* buf, Count count, MPI_Datatype datatype, int source, int tag,
         MPI_Comm handle, Result result) {
  Comm& comm = object_of<Comm>(handle);
  return run_transfer(comm, {.in = typed_receive(buf, count, datatype, source, tag, comm)}, result);
}

int sendrecv(Proceed& /*proceed*/, const void* sendbuf, Count sendcount, MPI_Datatype sendtype,
             int dest, int sendtag, void* recvbuf, Count recvcount, MPI_Datatype recvtype,
             int source, int recvtag, MPI_Comm comm, Result result) {
  return exchange_checked(sendbuf, sendcount, sendtype, dest, sendtag, recvbuf, recvcount, recvtype,
                          source, recvtag, comm, result, false);
}

int sendrecv_replace(Proceed& /*proceed*/, void* buf, Count count, MPI_Datatype datatype, int dest,
                     int sendtag, int source, int recvtag, MPI_Comm comm, Result result) {
  return exchange_checked(buf, count, datatype, dest, sendtag, buf, count, datatype, source,
                          recvtag, comm, result, true);
}

int mprobe(Proceed& /*proceed*/, int source, int tag, MPI_Comm comm, MPI_Message* message,
           MPI_Status* status) {
  int flag = 0;
  return probe_checked(source, tag, comm, flag, output(message, "message"), status, Patience::wait);
}

int improbe(Proceed& /*proceed*/, int source, int tag, MPI_Comm comm, int* flag,
            MPI_Message* message, MPI_Status* status) {
  return probe_checked(source, tag, comm, output(flag, "flag"), output(message, "message"), status,
                       Patience::look);
}

int mrecv(Proceed& proceed, void* buf, Count count, MPI_Datatype datatype, MPI_Message* message,
          Result result) {
  if (output(message, "message") == MPI_MESSAGE_NO_PROC)
    return result.request != nullptr ? new_request(proceed, result.request) : proceed();
  UnexpectedMessage& taken = object_of<UnexpectedMessage>(*message);
  const auto in = typed_transfer(taken.source, taken.tag, buf, count, datatype);
  const auto probed = ledger().messages.extract(index_of<UnexpectedMessage>(*message));
  release_message(*message);
  return run_transfer(static_cast<Comm&>(*taken.owner), {.in = in}, result, &taken,
                      probed ? std::optional(probed.mapped().ticket) : std::nullopt);
}

int psend_init(Proceed& proceed, int partitions, Count count, MPI_Datatype datatype, int rank,
               int tag, MPI_Comm comm, MPI_Request* request) {
  return pair_partitioned(proceed, rank, comm, request, [&](const Team& team) {
    const Type& type = type_for(count * partitions, datatype);
    checker().messages.send(team, rank, tag, type, count * partitions * type.size(), here());
  });
}

int precv_init(Proceed& proceed, int partitions, Count count, MPI_Datatype datatype, int rank,
               int tag, MPI_Comm comm, MPI_Request* request) {
  return pair_partitioned(proceed, rank, comm, request, [&](const Team& team) {
    const Type& type = type_for(count * partitions, datatype);
    check::Messages& messages = checker().messages;
    messages.expect(messages.match(messages.post(team, {rank, tag}), {rank, tag}), type,
                    count * partitions * type.size(), here());
  });
}

}  // namespace weft::bindings::checks
