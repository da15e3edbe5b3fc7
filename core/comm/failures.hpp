// What a program does with a communicator after failures: User-Level Failure Mitigation.
#pragma once

#include <memory>
#include <optional>

#include "core/comm/constructors.hpp"

namespace weft {

struct Membership;

// One process calls it, and every survivor of both groups comes to know.
void revoke(Comm& comm);

// The first so many members that this process knows to have died, in the order of its knowing.
Ref<Group> failed_group(const Comm& comm, int most);

// These are collective over the survivors, and work on a revoked communicator.

// The flag becomes the AND over the survivors, or over those of the other group. It does so even if
// the request fails, as it does on all of them for a death that some had not acknowledged.
std::unique_ptr<Request> start_agreement(Comm& comm, int& flag);
void agree(Comm& comm, int& flag);
// A communicator of the survivors; null if the other group has none.
Ref<Comm> shrink(Comm& comm);
PendingDuplicate start_shrink(Comm& comm);
// A barrier that, where failures are tolerated, leaves out the dead and so cannot fail.
void await_survivors(Comm& comm);
// The same for the whole job, in MPI_Finalize. Failures are tolerated.
void await_surviving_ranks(Process& process);

// Each says that no further call is made on some communicators, and waits until no other member
// needs this process for an agreement or a revocation.
void end_recovery(Comm& comm);
enum class Model : bool { world, sessions };
void end_recovery(Process& process, Model model);

// For the process's Recovery.
std::optional<Membership> membership_of(const Process& process, const Context& context);

}  // namespace weft
