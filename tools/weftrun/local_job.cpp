#include "tools/weftrun/local_job.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>

#include "core/base/files.hpp"
#include "core/base/log.hpp"
#include "core/base/machine.hpp"
#include "core/base/settings.hpp"
#include "core/base/words.hpp"
#include "core/profile/trace_writer.hpp"
#include "core/runtime/launchers/launcher_clients.hpp"
#include "core/runtime/launchers/spawn_request.hpp"
#include "tools/common/foreign_mpi.hpp"
#include "tools/common/redirect.hpp"
#include "tools/weftrun/backtrace.hpp"
#include "tools/weftrun/binding.hpp"
#include "tools/weftrun/guard.hpp"
#include "tools/weftrun/input_copier.hpp"
#include "tools/weftrun/processes.hpp"
#include "tools/weftrun/rank_setup.hpp"
#include "tools/weftrun/relay.hpp"
#include "tools/weftrun/supervisor.hpp"
#include "tools/weftrun/usage_report.hpp"

namespace weft::weftrun {
namespace {

// Everything about the job that can be refused before a process starts.
struct Plan {
  const Options& options;
  std::vector<Command> commands;     // by application
  std::vector<std::string> files;    // by application
  std::vector<int> appnums;          // by rank
  std::vector<Cpus> bindings;        // by rank, or empty
  std::vector<std::string> devices;  // by rank, or empty
  Placement job;
  Inheritance inheritance;
  std::vector<SpawnRequest::Program> spawned;  // by application, or empty
};

// Otherwise a pipe or socket would take the number of a closed standard stream.
void fill_closed_streams() {
  for (int stream = 0; stream < 3; ++stream) {
    if (fcntl(stream, F_GETFD) < 0 && open("/dev/null", O_RDWR) < 0) fail_system("open /dev/null");
  }
}

// Returns the limit from before.
rlimit raise_open_file_limit(std::int64_t ranks, const Streams& streams) {
  // Two pipes and a socket, and what is the rank's own of profile, input and files.
  const int each = 3 + int{profile::is_wanted()} + int{streams.copies_input()} +
                   int{has_field(streams.output_file, "rR")} +
                   int{has_field(streams.error_file, "rR")};
  const auto needed = static_cast<rlim_t>((each * ranks) + 24);
  rlimit original{};
  getrlimit(RLIMIT_NOFILE, &original);
  if (needed > original.rlim_max) {
    fail(ErrorClass::other, "{} ranks need {} open files in weftrun, but `ulimit -Hn` is {}", ranks,
         needed, original.rlim_max);
  }
  const rlimit raised{original.rlim_max, original.rlim_max};
  setrlimit(RLIMIT_NOFILE, &raised);
  return original;
}

Plan make_plan(const Options& options) {
  Plan plan{options, {}, {}, {}, {}, {}, {}, {}, {}};
  for (const Application& application : options.applications) {
    plan.appnums.insert(plan.appnums.end(), application.ranks, static_cast<int>(plan.files.size()));
    if (!application.folder.empty() && access((application.folder + "/.").c_str(), X_OK) < 0) {
      fail(ErrorClass::arg, "cannot run in {}: {}", application.folder, std::strerror(errno));
    }
    const bool plain =
        application.variables.empty() && application.folder.empty() && application.unset.empty();
    plan.commands.push_back(plain ? application.command
                                  : through_weft_exec(application, application.command));
    plan.files.push_back(find_program(plan.commands.back().front()));
  }
  plan.inheritance.open_files = raise_open_file_limit(std::ssize(plan.appnums), options.streams);
  const Cpus allowed = allowed_cpus();
  plan.job.job = random_value<std::uint64_t>();
  plan.job.size = static_cast<int>(plan.appnums.size());
  plan.job.cores = within_cpu_quota(static_cast<int>(allowed.size()));
  plan.job.universe_size =
      std::max(plan.job.size, options.universe_size > 0 ? options.universe_size : plan.job.cores);
  plan.bindings = plan_binding(options.layout, plan.job.size, allowed);
  options.streams.check_ranks(plan.job.size);
  for (int rank = 0; rank < plan.job.size && options.gpus_each >= 0; ++rank)
    plan.devices.push_back(devices_of(rank, options.gpus_each));
  return plan;
}

void set_variables(std::initializer_list<const char*> names, int value) {
  for (const char* name : names) setenv(name, std::to_string(value).c_str(), 1);
}

const Command& command_of_rank(const Plan& plan, int rank) {
  return plan.options.applications[plan.appnums[rank]].command;
}

std::vector<pid_t> start_ranks(const Plan& plan, const RankServer& server, Relay& relay) {
  hide_other_launchers();
  // Scripts read the vendors' variables.
  set_variables({"WEFTRUN_SIZE", "PMI_SIZE", "MPI_LOCALNRANKS", "OMPI_COMM_WORLD_SIZE",
                 "OMPI_COMM_WORLD_LOCAL_SIZE"},
                plan.job.size);
  const Descriptor no_input(open("/dev/null", O_RDONLY | O_CLOEXEC), "open /dev/null");
  const Streams& streams = plan.options.streams;
  InputCopier copier;
  std::vector<pid_t> children;
  for (int rank = 0; rank < plan.job.size; ++rank) {
    set_variables({"WEFTRUN_RANK", "PMI_RANK", "MPI_LOCALRANKID", "OMPI_COMM_WORLD_RANK",
                   "OMPI_COMM_WORLD_LOCAL_RANK", "OMPI_COMM_WORLD_NODE_RANK"},
                  rank);
    setenv(ticket_variable, server.ticket(rank).encode().c_str(), 1);
    if (!plan.devices.empty()) setenv(devices_variable, plan.devices[rank].c_str(), 1);
    const Relay::Outlets outlets = relay.add_rank(rank);
    const bool reads = streams.reads_input(rank);
    const Descriptor copy = reads && streams.copies_input() ? copier.add_reader() : Descriptor();
    const int input = copy ? copy.get() : reads ? STDIN_FILENO : no_input.get();
    const int appnum = plan.appnums[rank];
    Launch launch{plan.files[appnum],
                  plan.commands[appnum],
                  {input, outlets.output.get(), outlets.errors.get()},
                  std::nullopt};
    if (!plan.bindings.empty()) launch.binding.emplace(plan.bindings[rank]);
    if (!plan.spawned.empty()) launch.folder = plan.spawned[appnum].folder.c_str();
    children.push_back(spawn(launch, plan.inheritance));
    if (plan.options.reports.processes)
      report_process(rank, children.back(), command_of_rank(plan, rank));
  }
  copier.start();
  return children;
}

// With the ranks gone, only a reader that does not read can hold weftrun up. A signal ends that
// wait, and so does a second's delay if one has come already.
void allow_sudden_end(const JobResult& result) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (result.interrupted) {
    static int status = 0;
    status = result.status;
    std::signal(SIGALRM, [](int) { _exit(status); });
    alarm(1);
    return;
  }
  sigset_t signals = watched_signals();
  for (const int signal : {SIGUSR1, SIGUSR2}) sigdelset(&signals, signal);
  pthread_sigmask(SIG_UNBLOCK, &signals, nullptr);
}

// Such an MPI fails in MPI_Init by weftrun's doing, and its own message does not name the program.
void point_out_static_mpi(const Plan& plan, JobResult& result) {
  for (const Application& application : plan.options.applications) {
    const std::string& name = application.command.front();
    const auto on_path = name.find('/') == std::string::npos ? find_on_path(name) : Command();
    if (!has_mpi_inside(on_path.empty()
                            ? (std::filesystem::path(application.folder) / name).string()
                            : on_path.front()))
      continue;
    result.details.push_back(explain_static_mpi(name));
    return;
  }
}

// In the form of MPICH's launcher.
std::string list_exit_codes(const std::vector<std::optional<int>>& wait_statuses) {
  std::string list;
  for (const std::optional<int>& status : wait_statuses)
    list += text("{}{}", list.empty() ? "" : ",", status.value_or(SIGKILL));
  return text("[mpiexec@{0}] Exit codes: [{0}] {1}", std::string(this_machine().nodename), list);
}

int supervise(const Plan& plan) {
  std::vector<int> appnums = plan.appnums;
  if (!plan.spawned.empty()) {
    for (int& appnum : appnums) appnum = plan.spawned[appnum].appnum;
  }
  const std::string trace = profile::trace_path(plan.job);
  if (!trace.empty()) profile::check_trace_file(trace);
  RankServer server(plan.job, appnums);
  Relay relay(plan.options.streams, plan.job.size, 0, plan.job.size);
  JobResult result;
  std::string exit_codes;
  try {
    const std::vector<pid_t> children = start_ranks(plan, server, relay);
    Supervisor supervisor(server, children, plan.options.failure_ends_job);
    relay.start(children);
    result = supervisor.run(std::chrono::seconds(plan.options.timeout));
    if (plan.options.reports.exit_codes) exit_codes = list_exit_codes(supervisor.wait_statuses());
  } catch (...) {
    kill_descendants();
    throw;
  }
  kill_descendants();
  allow_sudden_end(result);
  relay.finish();
  if (!exit_codes.empty()) relay.print(exit_codes);
  if (result.failed_before_init && plan.job.size > 1) point_out_static_mpi(plan, result);
  if (settings().verbose && server.rounds() == 0) relay.report("no rank called Weft's MPI_Init");
  for (const std::string& line : describe_usage(server)) relay.report(line);
  const profile::Publication profiles = publish_profiles(server, trace);
  for (const std::string& line : profiles.lines) relay.report(line);
  if (!result.line.empty()) relay.report(result.line);
  for (const std::string& line : result.details) relay.report(line);
  if (result.rank) {
    const RankServer::Seat& seat = server.seat(*result.rank);
    for (const std::string& line :
         describe_backtrace(*result.rank, seat.backtrace, seat.abort ? seat.abort->reason : ""))
      relay.report(line);
  }
  return result.status == 0 && (relay.lost_output() || profiles.trace_failed) ? 1 : result.status;
}

int carry_out(Plan plan) {
  redirect_to_weft(plan.files);
  watch_for_foreign_mpi(plan.job.size);
  return run_guarded([&plan](const sigset_t& blocked_signals) {
    plan.inheritance.blocked_signals = blocked_signals;
    return supervise(plan);
  });
}

SpawnRequest read_spawn_request() {
  const Descriptor file(SpawnRequest::request_descriptor);
  const auto bytes = read_file(text("/proc/self/fd/{}", file.get()));
  if (!bytes || fcntl(SpawnRequest::life_descriptor, F_SETFD, FD_CLOEXEC) < 0) {
    fail(ErrorClass::arg, "{} is for MPI_Comm_spawn's own use", SpawnRequest::option);
  }
  return SpawnRequest::decode(std::as_bytes(std::span(*bytes)));
}

}  // namespace

int run_local_job(const Options& options) {
  fill_closed_streams();
  Plan plan = make_plan(options);
  for (int rank = 0; rank < plan.job.size; ++rank) {
    report_placement(options.reports, rank, plan.bindings.empty() ? Cpus() : plan.bindings[rank],
                     command_of_rank(plan, rank));
  }
  if (!options.launches) return 0;
  set_memory_policy(options.memory_policy);
  if (!options.streams.xml_file.empty()) redirect_stream(STDOUT_FILENO, options.streams.xml_file);
  return carry_out(std::move(plan));
}

int run_spawned_job() {
  set_log_prefix("weftrun (spawned job)");
  const SpawnRequest request = read_spawn_request();
  // The spawning rank may be bound to a share of the cores; its launcher has them all.
  if (!environment(ticket_variable).empty()) CpuMask::of_process(parent_of(getppid())).bind();
  // The program that waits for this process gets no child to collect.
  const pid_t child = fork();
  if (child < 0) fail_system("start a process");
  if (child > 0) return 0;

  fill_closed_streams();
  Options options;
  if (!request.mapping.empty()) options.layout.read_mapping(request.mapping);
  if (!request.binding.empty()) options.layout.read_binding(request.binding);
  if (options.layout.sequential || options.layout.by_rank_file || options.layout.skips_this_host)
    fail(ErrorClass::arg, "map_by {} names hosts; a spawned job runs on this one", request.mapping);
  if (options.layout.binding_level().empty() && !options.layout.ordered)
    options.layout.bind_to = "none";
  for (const auto& program : request.programs)
    options.applications.push_back({program.ranks, program.command, program.variables});
  Plan plan = make_plan(options);
  plan.spawned = request.programs;
  plan.job.universe_size = request.universe_size;
  request.parent_port.copy(plan.job.parent_port.data(), plan.job.parent_port.size() - 1);
  return carry_out(std::move(plan));
}

}  // namespace weft::weftrun
