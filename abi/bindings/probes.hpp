#pragma once

#include "abi/bindings/transfers.hpp"
#include "core/p2p/request/probe.hpp"

namespace weft::bindings {

enum class Patience : bool { look, wait };

// Takes a probed message out of matching for good.
inline MPI_Message take_probed(UnexpectedMessage& message, Comm& comm) {
  const Index index = handle_table<UnexpectedMessage>->add(&message);
  message.owner = &comm;
  comm.team().matcher().remove(message);
  return handle_at<UnexpectedMessage>(index);
}

// For the handle of a message that is being received.
inline void release_message(MPI_Message& handle) {
  if (handle != MPI_MESSAGE_NO_PROC)
    handle_table<UnexpectedMessage>->remove(index_of<UnexpectedMessage>(handle));
  handle = MPI_MESSAGE_NULL;
}

// Returns whether there is a message, and takes it out of matching if `message` is not null.
[[gnu::always_inline]] inline bool find_message(int source, int tag, Comm& comm,
                                                MPI_Message* message, MPI_Status* status,
                                                Patience patience) {
  source = source_of(source, comm.remote_size());
  if (source == proc_null && !comm.team().context().revoked()) [[unlikely]] {
    write_status(status, proc_null_status);
    if (message != nullptr) *message = MPI_MESSAGE_NO_PROC;
    return true;
  }
  const Ref<Comm> in_use(&comm);
  const Team& team = comm.team();
  UnexpectedMessage* found =
      patience == Patience::wait ? &weft::probe(team, source, tag) : try_probe(team, source, tag);
  if (found != nullptr) write_status(status, found->status());
  if (message != nullptr) *message = found ? take_probed(*found, comm) : MPI_MESSAGE_NULL;
  return found != nullptr;
}

}  // namespace weft::bindings
