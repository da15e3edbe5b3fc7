#pragma once

#include "abi/process_state.hpp"
#include "core/comm/session.hpp"
#include "core/p2p/progress/engine.hpp"

namespace weft {

// Defined by each ABI's library.
extern const char* const abi_name;

// Joins the job, opens the transports and sets the pointers of process_state.hpp. The first call
// is collective over the job; they then stay up until the process exits. Each Init and
// Session_init calls this once, with the engine lock held.
void start_engine(ThreadLevel level);

// Whether this process was forked from a rank of a job that has others. It inherits the rank's exit
// handlers, but must not end MPI in the rank's name.
bool is_copy_of_rank();

// For a process that ends without a finalize. It needs no lock.
void report_profile_at_abort(std::string_view reason = {});

// The promise of the barrier of Finalize, and the barrier.
void expect_barrier();
void await_other_ranks();

// Each Finalize and Session_finalize calls this once. After the last, everything sent has been
// handed over and the process may exit. After a barrier, a message that still waits for its receive
// will never get one, and is not waited for.
void leave_engine(Leaving leaving = Leaving::alone);

}  // namespace weft
