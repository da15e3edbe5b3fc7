#include "tools/weftrun/hand_over.hpp"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <optional>

#include "core/base/log.hpp"
#include "core/base/settings.hpp"
#include "core/base/words.hpp"
#include "core/runtime/weftrun_protocol.hpp"
#include "tools/weftrun/binding.hpp"

namespace weft::weftrun {
namespace {

void append(Command& command, const Command& words) {
  command.insert(command.end(), words.begin(), words.end());
}

std::optional<std::string> first_on_path(const std::string& name) {
  const auto found = find_on_path(name);
  return found.empty() ? std::nullopt : std::optional(found.front());
}

std::string host_list(const Hosts& hosts) {
  std::string list;
  for (const Host& host : hosts)
    list += text("{}{}:{}", list.empty() ? "" : ",", host.name, host.slots);
  return list;
}

Command given_settings() {
  Command names;
  for (const Setting& setting : setting_table()) {
    if (setting.given()) names.emplace_back(setting.name);
  }
  return names;
}

// The other hosts may have another PATH, or be the only ones to have the program.
Command redirected(const Application& application) {
  Command command = application.command;
  const bool own_path = std::ranges::any_of(
      application.variables, [](const std::string& word) { return word.starts_with("PATH="); });
  if (command[0].find('/') == std::string::npos && !own_path)
    command[0] = first_on_path(command[0]).value_or(command[0]);
  return through_weft_exec(application, command);
}

// The other launchers bind by default in ways of their own, so they are always told.
std::string binding_of(const Layout& layout) {
  const std::string level = layout.binding_level();
  if (level == "core" && layout.threads_are_cores) return "hwthread";
  return level.empty() ? "none" : level;
}

// Adds the programs in the form that both mpiexecs take, each after `flags`.
void append_applications(Command& command, const Options& options, const Command& flags) {
  for (const Application& application : options.applications) {
    if (&application != options.applications.data()) command.emplace_back(":");
    append(command, flags);
    if (application.ranks > 0) append(command, {"-n", std::to_string(application.ranks)});
    append(command, redirected(application));
  }
}

// srun places ranks by its own rules, and numbers no applications.
std::optional<Command> slurm_command(const Options& options) {
  const auto srun = first_on_path("srun");
  if (!srun || !options.hosts.empty() || options.applications.size() > 1) return std::nullopt;
  // Every Slurm has pmi2. The site's choice stands if the user has named one.
  Command command{*srun, "--export=ALL", "--kill-on-bad-exit=1"};
  if (environment("SLURM_MPI_TYPE").empty()) command.emplace_back("--mpi=pmi2");
  const Layout& layout = options.layout;
  if (!layout.map_by.empty() || layout.bind_to.ends_with("cache") || options.universe_size > 0)
    return std::nullopt;
  if (!layout.bind_to.empty()) {
    const std::map<std::string, std::string> words{{"none", "none"},
                                                   {"hwthread", "threads"},
                                                   {"core", "cores"},
                                                   {"numa", "ldoms"},
                                                   {"socket", "sockets"}};
    command.push_back("--cpu-bind=" + words.at(binding_of(layout)));
  }
  if (layout.cores_each > 0) command.push_back(text("--cpus-per-task={}", layout.cores_each));
  if (layout.ranks_per_host > 0)
    command.push_back(text("--ntasks-per-node={}", layout.ranks_per_host));
  if (layout.hosts_in_turn) command.emplace_back("--distribution=cyclic");
  if (options.tags != Tags::none) command.emplace_back("--label");
  if (options.timeout > 0) command.push_back(text("--time=0:{}", options.timeout));
  append_applications(command, options, {});
  return command;
}

std::optional<Command> hydra_command(const Options& options) {
  const auto mpiexec = first_on_path("mpiexec.hydra");
  const Layout& layout = options.layout;
  if (!mpiexec || layout.ranks_in_turn > 0) return std::nullopt;
  Command command{*mpiexec, "-genvall", "-bind-to", binding_of(layout)};
  if (layout.cores_each > 0 && command.back() != "none")
    command.back() += text(":{}", layout.cores_each);
  if (!layout.map_by.empty() && layout.cores_each == 0) append(command, {"-map-by", layout.map_by});
  if (layout.ranks_per_host > 0 || layout.hosts_in_turn)
    append(command, {"-ppn", std::to_string(std::max(layout.ranks_per_host, 1))});
  if (options.tags == Tags::rank) command.emplace_back("-prepend-rank");
  if (options.tags == Tags::rank_and_stream) append(command, {"-prepend-pattern", "[1,%r]:"});
  if (options.universe_size > 0) append(command, {"-usize", std::to_string(options.universe_size)});
  // It has no option for this.
  if (options.timeout > 0) setenv("MPIEXEC_TIMEOUT", std::to_string(options.timeout).c_str(), 1);
  if (!options.hosts.empty()) append(command, {"-hosts", host_list(options.hosts)});
  append_applications(command, options, {});
  return command;
}

// "mpirun" alone might be any MPI's, Weft's included, so it is known by the company that it keeps.
std::optional<std::string> find_open_mpi() {
  for (const std::filesystem::path info : find_on_path("ompi_info")) {
    for (const char* name : {"mpirun.openmpi", "mpirun"}) {
      std::filesystem::path mpirun = info.parent_path() / name;
      if (exists(mpirun) && !equivalent(mpirun, "/proc/self/exe")) return mpirun;
    }
  }
  return std::nullopt;
}

std::string open_mpi_mapping(const Layout& layout) {
  std::string mapping = layout.hosts_in_turn ? "node" : "slot";
  if (!layout.map_by.empty() && (layout.map_by != "core" || layout.cores_each == 0))
    mapping = layout.map_by;
  if (layout.ranks_in_turn > 0) mapping = text("ppr:{}:{}", layout.ranks_in_turn, layout.map_by);
  if (layout.ranks_per_host > 0) mapping = text("ppr:{}:node", layout.ranks_per_host);
  return layout.cores_each > 0 ? text("{}:PE={}", mapping, layout.cores_each) : mapping;
}

std::optional<Command> open_mpi_command(const Options& options) {
  const auto mpirun = find_open_mpi();
  if (!mpirun) return std::nullopt;
  const Layout& layout = options.layout;
  Command command{*mpirun, "--allow-run-as-root", "--oversubscribe", "--bind-to",
                  binding_of(layout)};
  if (command.back() != "none") command.back() += ":overload-allowed";
  if (const std::string mapping = open_mpi_mapping(layout); mapping != "slot")
    append(command, {"--map-by", mapping});
  if (layout.threads_are_cores) command.emplace_back("--use-hwthread-cpus");
  if (options.tags != Tags::none) command.emplace_back("--tag-output");
  if (options.timeout > 0) append(command, {"--timeout", std::to_string(options.timeout)});
  Command flags;
  if (!options.hosts.empty()) append(flags, {"-H", host_list(options.hosts)});
  for (const std::string& name : given_settings()) append(flags, {"-x", name});
  for (const std::string& name : options.exported) append(flags, {"-x", name});
  append_applications(command, options, flags);
  return command;
}

std::optional<Command> command_of(std::string_view launcher, const Options& options) {
  if (launcher == "slurm") return slurm_command(options);
  return launcher == "hydra" ? hydra_command(options) : open_mpi_command(options);
}

// A task of a step, or a rank of a job, has been placed already and has no allocation to fill.
bool in_allocation() {
  return !environment("SLURM_JOB_ID").empty() && environment("SLURM_STEP_NUM_TASKS").empty() &&
         environment(ticket_variable).empty();
}

}  // namespace

void default_rank_counts(Options& options) {
  std::int64_t slots = 0;
  for (const Host& host : options.hosts) slots += host.slots;
  if (slots == 0 && in_allocation())
    slots = parse_integer(environment("SLURM_TASKS_PER_NODE")).value_or(1);
  const Layout& layout = options.layout;
  if (layout.ranks_per_host > 0)
    slots = layout.ranks_per_host * std::max<std::int64_t>(std::ssize(options.hosts), 1);
  if (layout.ranks_in_turn > 0)
    slots = layout.ranks_in_turn * std::ssize(instances_of(layout, layout.map_by, allowed_cpus()));
  if (options.applications.size() > 1) slots = 1;
  for (Application& application : options.applications) {
    if (application.ranks == 0)
      application.ranks = static_cast<int>(std::clamp<std::int64_t>(slots, 1, max_ranks));
  }
}

bool needs_other_hosts(const Options& options) {
  if (!options.hosts.empty())
    return !std::all_of(options.hosts.begin(), options.hosts.end(), is_this_host);
  if (!in_allocation()) return false;
  // salloc's shell stays on the login host, where there is no SLURMD_NODENAME.
  return environment("SLURM_JOB_NUM_NODES") != "1" || environment("SLURMD_NODENAME").empty();
}

void hand_over(Options options) {
  if (options.layout.ranks_per_host > 0) {
    for (Host& host : options.hosts) host.slots = options.layout.ranks_per_host;
  }
  // With no -n, the launcher fills the allocation, or the hardware that only it can see.
  if ((!options.hosts.empty() && options.layout.ranks_in_turn == 0) ||
      options.applications.size() > 1) {
    default_rank_counts(options);
  }
  for (const std::string& launcher : settings().launchers) {
    const std::optional<Command> command = command_of(launcher, options);
    if (!command) continue;
    if (settings().verbose) log("running {}", shell_line(*command));
    execute(command->front(), *command);
  }
  if (options.layout.ranks_in_turn > 0) {
    throw Refusal(status_not_found,
                  "across hosts, --map-by ppr:N:LEVEL needs Open MPI's mpirun; use -N");
  }
  throw Refusal(
      status_not_found,
      text("a job on other hosts needs MPICH's mpiexec.hydra (Debian: mpich) or Open MPI's "
           "mpirun (Debian: openmpi-bin), and found none on PATH{}; install one on every host",
           setting_given("WEFT_LAUNCHERS") ? " that WEFT_LAUNCHERS allows" : ""));
}

}  // namespace weft::weftrun
