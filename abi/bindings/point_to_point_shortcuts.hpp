#pragma once

#include "abi/bindings/frame/shortcuts.hpp"
#include "abi/bindings/spare_receives.hpp"
#include "abi/bindings/transfers.hpp"
#include "core/p2p/progress/engine.hpp"

namespace weft::bindings::shortcut {

[[gnu::always_inline]] inline bool send(const void* buf, Count count, MPI_Datatype datatype,
                                        int dest, int tag, MPI_Comm handle) {
  const Count bytes = plain_bytes(buf, count, datatype);
  if (bytes < 0 || bytes > longest_short_send || tag < 0) return false;
  const Comm* comm = live_comm(handle);
  return comm != nullptr && is_rank(dest, comm->open_destinations()) &&
         try_send_short(comm->team(), dest, tag, static_cast<const std::byte*>(buf), bytes);
}

[[gnu::always_inline]] inline bool isend(const void* buf, Count count, MPI_Datatype datatype,
                                         int dest, int tag, MPI_Comm handle, MPI_Request* request) {
  if (request == nullptr || !send(buf, count, datatype, dest, tag, handle)) return false;
  *request = finished_request();
  return true;
}

[[gnu::always_inline]] inline bool irecv(void* buf, Count count, MPI_Datatype datatype, int source,
                                         int tag, MPI_Comm handle, MPI_Request* request) {
  const Count bytes = plain_bytes(buf, count, datatype);
  Comm* comm = live_comm(handle);
  if (bytes < 0 || bytes > Limits().eager || comm == nullptr || request == nullptr) return false;
  if (!is_rank(source, comm->remote_size())) [[unlikely]] {
    if (source != MPI_ANY_SOURCE) return false;
    source = any_source;
  }
  if (tag < 0) [[unlikely]] {
    if (tag != MPI_ANY_TAG) return false;
    tag = any_tag;
  }
  const Receive* receive =
      SpareReceives::try_post(comm->team(), source, tag, raw_bytes(buf, bytes), comm);
  if (receive == nullptr) return false;
  *request = handle_at<Request>(receive->index());
  return true;
}

}  // namespace weft::bindings::shortcut
