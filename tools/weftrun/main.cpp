#include <unistd.h>

#include <cstdlib>

#include "core/base/files.hpp"
#include "core/base/machine.hpp"
#include "core/base/settings.hpp"
#include "core/runtime/launchers/spawn_request.hpp"
#include "tools/weftrun/allocation.hpp"
#include "tools/weftrun/binding.hpp"
#include "tools/weftrun/command_line.hpp"
#include "tools/weftrun/hand_over.hpp"
#include "tools/weftrun/local_job.hpp"
#include "tools/weftrun/mapping.hpp"
#include "tools/weftrun/mca.hpp"
#include "tools/weftrun/rank_setup.hpp"
#include "tools/weftrun/remote_rank.hpp"

namespace weft::weftrun {
namespace {

// Throws if the ranks cannot be placed as the options say.
void try_out(Options options) {
  map_to_hosts(options);
  if (needs_other_hosts(options)) return check_hand_over(options);
  default_rank_counts(options);
  plan_binding(options.layout, total_ranks(options), allowed_cpus());
}

void report_allocation(const Options& options) {
  Hosts hosts = options.hosts;
  if (hosts.empty() && in_slurm_allocation()) hosts = slurm_hosts();
  if (hosts.empty()) {
    const auto cores = instances_of(options.layout, "core", allowed_cpus());
    hosts.push_back({this_machine().nodename, static_cast<int>(cores.size())});
  }
  for (const Host& host : hosts) print_line(text("{}: slots={}", host.name, host.slots));
}

// The number stays the same through a hand-over.
void report_pid(const std::string& where) {
  const bool standard = where == "-" || where == "+";
  const Descriptor file = standard ? Descriptor() : create_output_file(where);
  const int stream = where == "-" ? STDOUT_FILENO : STDERR_FILENO;
  if (!write_all(standard ? stream : file.get(), text("{}\n", getpid())))
    fail_system("write the process number");
}

int run(const Command& arguments) {
  if (arguments == Command{SpawnRequest::option}) return run_spawned_job();
  if (!arguments.empty() && arguments.front() == remote_rank_option)
    return run_remote_rank({arguments.begin() + 1, arguments.end()});
  std::optional<Options> options = parse_options(arguments);
  if (!options) return 0;
  point_out_unknown_settings();
  settings();  // a bad value is reported once here, and not by every rank
  if (options->hosts.empty()) options->hosts = allocated_hosts();
  apply_mca_parameters(*options, try_out);
  map_to_hosts(*options);
  for (Application& each : options->applications)
    each.command.insert(each.command.begin(), options->agent.begin(), options->agent.end());
  if (options->reports.allocation) report_allocation(*options);
  if (!options->reports.pid_file.empty()) report_pid(options->reports.pid_file);
  // Python holds back what it prints to a pipe, and loses it in a crash or a deadlock.
  setenv("PYTHONUNBUFFERED", "1", 0);
  if (needs_other_hosts(*options)) hand_over(*options);
  default_rank_counts(*options);
  return run_local_job(*options);
}

}  // namespace
}  // namespace weft::weftrun

int main(int argc, char** argv) {
  return weft::run_program("weftrun", argc, argv, weft::weftrun::run);
}
