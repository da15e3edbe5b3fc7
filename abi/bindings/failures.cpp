// User-Level Failure Mitigation.

#include "core/comm/failures.hpp"

#include <climits>
#include <csignal>

#include "abi/bindings/communicators.hpp"
#include "abi/bindings/frame/guard.hpp"
#include "abi/bindings/transfers.hpp"

namespace weft::bindings {

// A program may ask in a loop, and make no other call.
inline Context& context_after_poll(const Comm& comm) {
  poll(comm.engine());
  return comm.team().context();
}

inline void comm_revoke(Comm& comm) { weft::revoke(comm); }

// The death is always noticed, so there is nobody to notify.
inline void inject_failure(const Comm& /*comm*/, int /*notify*/) { raise(SIGKILL); }

inline void comm_is_revoked(const Comm& comm, int& flag) {
  flag = context_after_poll(comm).revoked() ? 1 : 0;
}

inline void comm_get_failed(const Comm& comm, MPI_Group& failed) {
  poll(comm.engine());
  failed = publish(failed_group(comm, INT_MAX));
}

inline void comm_ack_failed(const Comm& comm, int num_to_ack, int& num_acked) {
  if (num_to_ack < 0) fail(ErrorClass::arg, "num_to_ack {} is negative", num_to_ack);
  Context& context = context_after_poll(comm);
  context.acknowledge(num_to_ack);
  num_acked = context.acknowledged();
}

inline void comm_failure_ack(const Comm& comm) { context_after_poll(comm).acknowledge(INT_MAX); }

inline void comm_failure_get_acked(const Comm& comm, MPI_Group& failed) {
  failed = publish(failed_group(comm, comm.team().context().acknowledged()));
}

inline void comm_agree(Comm& comm, int& flag) {
  const Ref<Comm> in_use(&comm);
  agree(comm, flag);
}

inline void comm_iagree(Comm& comm, int& flag, MPI_Request& request) {
  request = MPI_REQUEST_NULL;
  request = publish_request(start_agreement(comm, flag), &comm);
}

inline void comm_shrink(Comm& comm, MPI_Comm& newcomm) {
  const Ref<Comm> in_use(&comm);
  construct(newcomm, [&] { return shrink(comm); });
}

inline void comm_ishrink(Comm& comm, MPI_Comm& newcomm, MPI_Request& request) {
  request = MPI_REQUEST_NULL;
  construct(newcomm, [&] {
    PendingDuplicate pending = start_shrink(comm);
    request = publish_request(std::move(pending.request), &comm);
    return std::move(pending.comm);
  });
}

}  // namespace weft::bindings

#include <failures.inc>
