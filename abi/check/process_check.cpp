#include "abi/check/process_check.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "abi/check/state.hpp"
#include "abi/check/thread_rules.hpp"
#include "abi/observers.hpp"
#include "abi/process_state.hpp"
#include "abi/startup.hpp"
#include "abi/world.hpp"
#include "core/base/settings.hpp"
#include "core/rma/background.hpp"

namespace weft {
namespace {

constexpr std::string_view check_key = "check";

// The finding has named the lines, so it needs no backtrace.
void end_job_for_finding(int status, std::string_view reason) {
  std::fflush(nullptr);
  report_profile_at_abort(reason);
  process_job->launcher().abort(status, reason);
}

struct ProcessCheck {
  explicit ProcessCheck(Process& process) : checker(process, end_job_for_finding) {}

  check::Checker checker;
  check::Ledger ledger;
  check::ThreadRules threads;
  std::vector<std::optional<check::Place>> places;  // by the process's numbers for sites
  check::Place start_of_use;
  const pid_t process = getpid();
  bool in_use = false;
  bool is_exiting = false;
};

// Never destroyed, because a program may call MPI from its own exit handlers.
ProcessCheck* process_check = nullptr;

check::Place checked_place(SiteId site) {
  auto& places = process_check->places;
  if (site >= places.size()) places.resize(site + 1);
  if (!places[site]) places[site] = check::checker().place_of(call_sites()[site]);
  return *places[site];
}

// An exit from an exit handler runs the remaining ones, and sets the status.
void conclude_check(int status, void* /*unused*/) {
  if (getpid() != process_check->process) return;
  process_check->is_exiting = true;
  if (process_check->in_use) return;
  check::Reporter& reporter = check::checker().reporter;
  if (process_job->self() == 0) {
    const Locked locked(process_lock);
    check::ledger().report(reporter, check::Ledger::Deadline::exit);
    reporter.print_summary();
  }
  // Another rank's status could have a launcher end rank 0 before it has printed all.
  if (status == 0 && reporter.has_printed_errors()) std::exit(check::status_mistakes);
}

}  // namespace

check::Checker& check::checker() { return process_check->checker; }
check::Ledger& check::ledger() { return process_check->ledger; }
check::Place check::here() { return checked_place(current_call().site); }
check::Place check::start_of_use() { return process_check->start_of_use; }

void offer_check() {
  if (settings().check) process_modex().put(Space::runtime, check_key, check::tail_of("1"));
}

StallObserver* start_check() {
  unbuffering = !settings().buffering;
  if (unbuffering) start_observing();
  if (!settings().check) return nullptr;
  if (wants_fault_tolerance())
    fail(ErrorClass::other, "the check needs every rank, so it cannot run with fault tolerance");
  const auto next = static_cast<PeerId>((process_job->self() + 1) % process_job->placement().size);
  if (!process_modex().get(next, Space::runtime, check_key)) {
    fail(ErrorClass::other, "WEFT_CHECK is set for rank {} and not for rank {}; set it for all",
         process_job->self(), next);
  }
  process_check = new ProcessCheck(*this_process);
  process_check->checker.current_place = check::here;
  on_exit(conclude_check, nullptr);
  checking = true;
  start_observing();
  return &process_check->checker;
}

void check_start_of_use(ThreadLevel level) {
  check::Checker& checker = check::checker();
  process_check->threads.allow(level);
  process_check->start_of_use = checker.place_of(find_call_site());
  if (std::exchange(process_check->in_use, true) || checker.mailbox.ranks() == 1) return;
  if (process_job->self() == 0) checker.progress_thread = rma::serve_in_background(*process_engine);
}

void check_start_of_finalize() {
  check::Agreements& agreements = check::checker().agreements;
  if (check::Members* members = agreements.members_of(*comm_world()))
    agreements.join(*members, check::here(), {{check::kind_of("MPI_Finalize")}});
}

void check_end_of_job(Collectives& job, bool has_sessions) {
  int any_has = has_sessions ? 1 : 0;
  job.allreduce(&any_has, &any_has, 1, Basic::int_, Builtin::max);
  if (any_has != 0) return;
  check::ledger().report(check::checker().reporter, check::Ledger::Deadline::finalize);
  check::checker().close_accounts(job);
}

void check_end_of_use() {
  check::Checker& checker = check::checker();
  check::ledger().report(checker.reporter, check::Ledger::Deadline::end_of_session);
  checker.mailbox.drain();
  // A quicker rank may have ended its sessions, called MPI_Init, and sent already.
  checker.report_unreceived(world_initialized() ? std::nullopt
                                                : std::optional(this_process->world_context->id()));
  checker.reporter.settle();
  checker.progress_thread.reset();
  process_check->in_use = false;
  if (process_check->is_exiting) on_exit(conclude_check, nullptr);
}

void check_start_of_call() {
  const CurrentCall& call = current_call();
  const auto breach = process_check->threads.enter({call.name, call.site});
  if (!breach) return;
  const Locked locked(process_lock);
  if (!process_check->in_use) return;
  check::Reporter& reporter = check::checker().reporter;
  if (breach->level == ThreadLevel::serialized) {
    reporter.add(check::Mistake::thread_level, check::here(), checked_place(breach->other.site),
                 "\1 began while another thread was in \2, which MPI_THREAD_SERIALIZED forbids");
  } else {
    reporter.add(
        check::Mistake::thread_level, check::here(), check::start_of_use(),
        "\1 is not on the main thread, but \2 asked only for {}",
        breach->level == ThreadLevel::single ? "MPI_THREAD_SINGLE" : "MPI_THREAD_FUNNELED");
  }
}

void check_end_of_call() { process_check->threads.leave(); }

// A handler may also leave the call by longjmp.
void check_failure() {
  check_end_of_call();
  check::checker().mailbox.drain();
  check::checker().reporter.settle();
}

int checked_status(int status, bool for_error) {
  return for_error || check::checker().reporter.has_errors() ? check::status_mistakes : status;
}

void check_new_handle(const char* noun, Index index, bool (*is_live)(Index)) {
  if (current_call().name != nullptr)
    check::ledger().add_object(noun, index, is_live, check::here());
}

}  // namespace weft
