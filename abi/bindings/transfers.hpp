#pragma once

#include <memory>

#include "abi/bindings/frame/guard.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/p2p/request/transfer.hpp"

namespace weft::bindings {

// MPICH's programs may give an empty message no datatype.
[[gnu::always_inline]] inline Data message_data(const void* buf, Count count,
                                                MPI_Datatype datatype) {
  if (datatype == MPI_DATATYPE_NULL && count == 0) [[unlikely]]
    return {};
  return data_of(buf, count, object_of<Datatype>(datatype));
}

[[gnu::always_inline]] inline Transfer outgoing(const void* buf, Count count, MPI_Datatype datatype,
                                                int dest, int tag, const Comm& comm) {
  return {destination_of(dest, comm.remote_size()), tag, message_data(buf, count, datatype)};
}

[[gnu::always_inline]] inline Transfer incoming(void* buf, Count count, MPI_Datatype datatype,
                                                int source, int tag, const Comm& comm) {
  return {source_of(source, comm.remote_size()), tag, message_data(buf, count, datatype)};
}

inline MPI_Request finished_request() { return handle_at<Request>(Request::finished_index); }

inline Overlap overlap_for(const Data& message) {
  return message.bytes > Limits().eager ? Overlap::on_demand : Overlap::eventually;
}

inline void leave_pending(Overlap overlap) {
  if (process_engine != nullptr) process_engine->leave_pending(overlap);
}

// The request may be under way, so it must not be destroyed if it cannot be numbered.
[[gnu::always_inline]] inline MPI_Request publish_request(std::unique_ptr<Request> request,
                                                          ErrorOwner* owner,
                                                          Overlap overlap = Overlap::soon) {
  request->overlap = overlap;
  if (!request->done()) leave_pending(overlap);
  return handle_at<Request>(request.release()->publish(*handle_table<Request>, owner));
}

[[gnu::noinline]] inline MPI_Request start_send(const Transfer& out, Comm& comm, SendMode mode) {
  std::unique_ptr<Send> request(new (comm.team().blocks()) Send);
  leave_pending(overlap_for(out.data));  // before the receiver chooses who copies
  request->start(comm.team(), out.rank, out.tag, out.data, mode, SendFlags::burst);
  return publish_request(std::move(request), &comm, overlap_for(out.data));
}

// For a call that takes one kind of request, whose errors go to that request's owner.
template <class T, class Action>
void with_request(MPI_Request handle, const char* kind, Action action) {
  Request& request = object_of<Request>(handle);
  try {
    T* found = dynamic_cast<T*>(&request);
    if (found == nullptr) fail(ErrorClass::request, "the request is not {}", kind);
    action(*found);
  } catch (const Error& error) {
    const Request* left = object_at<Request>(index_of<Request>(handle));
    throw OwnedError(error, left != nullptr ? left->owner() : nullptr);
  }
}

inline Engine& running_engine() { return running_process().engine; }

}  // namespace weft::bindings
