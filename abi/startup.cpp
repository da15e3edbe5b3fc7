#include "abi/startup.hpp"

#include <pthread.h>
#include <unistd.h>

#include <cstdlib>

#include "abi/bindings/frame/failure.hpp"
#include "abi/check/process_check.hpp"
#include "abi/crash_handler.hpp"
#include "abi/objects.hpp"
#include "abi/observers.hpp"
#include "abi/single_abi.hpp"
#include "core/base/log.hpp"
#include "core/base/settings.hpp"
#include "core/coll/collectives.hpp"
#include "core/coll/forms.hpp"
#include "core/comm/failures.hpp"
#include "core/dynamic/names.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/profile/profile_reporter.hpp"
#include "core/runtime/cpus.hpp"
#include "core/runtime/job.hpp"
#include "core/runtime/modex.hpp"
#include "core/watch/usage.hpp"
#include "core/watch/watch.hpp"
#include "transports/detector/detector.hpp"
#include "transports/gateway/gateway.hpp"
#include "transports/selection.hpp"
#include "transports/tcp/leader_tree.hpp"

namespace weft {
namespace {

int users = 0;
pid_t joined_process = 0;
bool forked_amid_calls = false;
Watch* watch = nullptr;
profile::ProfileReporter* profile_reporter = nullptr;
// As it was before the profiles were gathered.
constinit Immortal<std::optional<Usage>> final_traffic;

void end_job_for(const std::exception& cause) {
  const bool no_memory = dynamic_cast<const std::bad_alloc*>(&cause) != nullptr;
  bindings::end_job(1, no_memory ? "out of memory" : cause.what());
}

// A child has only the thread that forked, so whatever the others were doing stays half done.
void reset_after_fork() {
  forked_amid_calls |= process_engine != nullptr ? process_engine->reset_after_fork()
                                                 : process_lock.reset_after_fork();
}

Gateway& open_process_gateway() {
  OpenedGateway opened =
      make_gateway(*process_job, process_lock, [](const std::function<bool()>& over) {
        poll(*process_engine);
        wait_until(*process_engine, over, may_end_unaided);
      });
  process_engine->add(std::move(opened.transport));
  return opened.gateway;
}

// A session may start after any other has ended, so transports stay open until the exit.
void close_transports() {
  if (users == 0 && getpid() == joined_process) process_engine->before_exit();
  if (users > 0) report_profile_at_abort();
}

void start_profile() {
  profile_reporter = new profile::ProfileReporter(*this_process, call_sites());
  watch->attach(*profile_reporter, profile_reporter->thread_id());
  profiler = &profile_reporter->profiler();
  process_engine->set_wait_listener(*profiler);
  start_observing();
}

void end_profile() {
  profile_reporter->leave(false);
  if (!settings().stats) return;
  Usage usage = final_traffic->value_or(measure_traffic(*process_engine));
  const auto [all, waiting] = profiler->times();
  usage.seconds = profile::in_seconds(all);
  usage.seconds_waiting = profile::in_seconds(waiting);
  report_usage(*process_engine, usage);
}

void join_job() {
  require_single_abi();
  pthread_atfork(nullptr, nullptr, reset_after_fork);
  joined_process = getpid();
  const bool has_one_thread = threads_of_process().size() == 1;
  Job& job = *(process_job = new Job(connect_to_launcher(make_tcp_leader_tree), process_modex()));
  install_crash_handler(job.launcher());
  if (settings().verbose) {
    log("Weft {}, {} ABI, launcher {}, CPUs {}", WEFT_VERSION, abi_name, job.launcher().name(),
        describe(allowed_cpus()));
  }

  TransportSelection transports(job);
  offer_check();
  profile::offer(job.modex());
  std::unique_ptr<FailureDetector> detector =
      wants_fault_tolerance() ? make_failure_detector(job) : nullptr;
  job.exchange();
  auto engine = std::make_unique<Engine>(
      EngineConfig{.self = job.self(),
                   .job = &job,
                   .ranks_per_core = job.ranks_per_core(),
                   .times_waits = profile::is_wanted(),
                   .lifeline = job.launcher().lifeline(),
                   .peer_timeout = std::chrono::seconds(settings().tcp_timeout),
                   .tolerates_failures = detector != nullptr,
                   .abort = end_job_for,
                   .event_listener = &event_dispatcher()},
      process_lock);
  transports.add_to(*engine);
  if (detector) {
    detector->start();
    engine->add(std::move(detector));
    job.launcher().tolerate_failures();
  }
  this_process = new Process(*engine, open_process_gateway);
  engine->set_monitor(*(watch = new Watch(*this_process)));
  event_dispatcher().start(*engine);
  engine->serve_program(*handle_table<Request>);
  job.end_start_up();
  process_engine = engine.release();
  watch->start(has_one_thread);
  watch->observe_with(start_check());
  if (profile::is_wanted()) start_profile();
  std::atexit(close_transports);
}

// The program should have completed them, but the exit would cut a write short without a word.
void end_accesses_to_files() {
  if (users > 1 || getpid() != joined_process) return;  // A forked child has no worker.
  wait_until(*process_engine, [] { return this_process->accesses_to_files == 0; });
}

}  // namespace

void start_engine(ThreadLevel level) {
  process_lock.adopt();
  if (level == ThreadLevel::multiple) process_lock.admit_threads();
  if (process_job == nullptr) join_job();
  if (process_engine == nullptr) fail(ErrorClass::other, "an earlier start of MPI failed");
  if (users++ == 0) process_job->launcher().set_active(true);
  if (checking) check_start_of_use(level);
}

void report_profile_at_abort(std::string_view reason) {
  if (profile_reporter == nullptr) return;
  // With nobody to merge them, the figures of one that has only lost a peer would replace the
  // first.
  if (process_job->launcher().monitor() != nullptr || !blames_lost_peer(reason))
    profile_reporter->leave(true);
}

bool is_copy_of_rank() {
  return process_job != nullptr && getpid() != joined_process &&
         (process_job->placement().size > 1 || forked_amid_calls);
}

void expect_barrier() {
  watch->ends_with_barrier = true;
  process_engine->expect_barrier(true);
}

// A provider ends a send before its peer has it, and may lose it if the process exits: a socket
// that is closed with bytes unread sends nothing again. A second barrier shows that all have passed
// the first. Its own messages can be lost in the same way, so it has a deadline.
static void outstay_barrier(Engine& engine, Collectives& everyone) {
  std::unique_ptr<Request> second = coll::start(everyone, coll::Barrier{});
  const Clock::time_point deadline = Clock::now() + engine.config().peer_timeout;
  wait_until(
      engine, [&] { return second->done() || Clock::now() > deadline; }, may_end_unaided);
  second.release()->abandon();
}

// Until every rank is here, each keeps delivering what it has sent and answering the others. The
// barrier has its own context, where no collective of the program's can meet it.
void await_other_ranks() {
  Engine& engine = *process_engine;
  end_accesses_to_files();
  watch->ends_with_barrier = false;
  engine.expect_barrier(false);
  if (checking) check_start_of_finalize();
  flush(engine);
  // An open session may have more to say.
  if (users == 1) watch->finishers.announce();
  end_recovery(*this_process, Model::world);
  if (engine.config().tolerates_failures) {
    await_surviving_ranks(*this_process);
    return watch->finishers.fall_silent();
  }
  Collectives everyone(this_process->job_team);
  everyone.barrier();
  if (checking) check_end_of_job(everyone, users > 1);
  watch->finishers.fall_silent();
  if (profile_reporter != nullptr) {
    if (users == 1) *final_traffic = measure_traffic(engine);
    profile_reporter->gather(everyone);
  }
  if (engine.has_fabric()) outstay_barrier(engine, everyone);
}

void leave_engine(Leaving leaving) {
  Engine& engine = *process_engine;
  end_accesses_to_files();
  if (checking && users == 1) check_end_of_use();
  if (users == 1 && engine.config().tolerates_failures)
    end_recovery(*this_process, Model::sessions);
  engine.leave(leaving, users == 1);
  if (users == 1) {
    process_wide<NameService>().unpublish_all(process_job->launcher());
    this_process->leave_other_jobs();
  }
  if (leaving == Leaving::alone) process_job->launcher().expect_return();
  if (--users > 0) return;
  if (profile_reporter != nullptr) end_profile();
  // The thread would take the launcher's hanging up for its death. Another session may start while
  // it ends.
  engine.dismiss_progress_thread();
  if (users == 0) process_job->launcher().set_active(false);
}

}  // namespace weft
