#pragma once

#include <string>

#include "core/base/slab.hpp"
#include "core/comm/session.hpp"

// What the rest of the ABI layer tells `weftrun --check`. But for the first two, these are called
// only if `checking` is set, and all but those of calls need the engine lock.
namespace weft {

class Collectives;
class StallObserver;

// Before the job's exchange, and after it. The result is null if the check is off.
void offer_check();
StallObserver* start_check();

// MPI_Init or MPI_Session_init has succeeded on this thread.
void check_start_of_use(ThreadLevel level);
// MPI_Finalize calls the first before the job's barrier, and the second after it.
void check_start_of_finalize();
void check_end_of_job(Collectives& job, bool has_sessions);
// The process's last user of MPI is leaving.
void check_end_of_use();

// An outermost call begins or ends.
void check_start_of_call();
void check_end_of_call();
// A call is about to raise an error, which may end the job.
void check_failure();
// The status for a job that is aborted with this one.
int checked_status(int status, bool for_error);

// The program gets the first handle to an object. `is_live` says whether it still has one.
void check_new_handle(const char* noun, Index index, bool (*is_live)(Index));

}  // namespace weft
