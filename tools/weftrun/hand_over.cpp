#include "tools/weftrun/hand_over.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <map>
#include <optional>

#include "core/base/descriptor.hpp"
#include "core/base/files.hpp"
#include "core/base/log.hpp"
#include "core/base/settings.hpp"
#include "core/base/words.hpp"
#include "core/runtime/launchers/launcher.hpp"
#include "tools/weftrun/allocation.hpp"
#include "tools/weftrun/binding.hpp"
#include "tools/weftrun/mca.hpp"

namespace weft::weftrun {
namespace {

// What weftrun becomes.
struct Handover {
  Command command;
  std::map<std::string, std::string> variables{};
  Descriptor host_file{};  // in memory, and inherited

  // Returns the path by which the launcher reads the file.
  std::string hold_host_file(const std::string& lines) {
    host_file = Descriptor(memfd_create("weft-hosts", 0), "make a file in memory");
    if (!write_all(host_file.get(), lines)) fail_system("write the hosts to memory");
    return text("/proc/self/fd/{}", host_file.get());
  }
};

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
    list += text("{}{}:{}", list.empty() ? "" : ",", host.with_user(), host.slots);
  return list;
}

// Names what only Open MPI's launcher can be told, in a host file; empty if there is none.
std::string field_for_open_mpi(const Hosts& hosts) {
  for (const Host& host : hosts) {
    if (host.is_ipv6()) return "the IPv6 address " + host.name;
    if (!host.port.empty()) return text("port={} of the host {}", host.port, host.name);
  }
  return "";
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
std::optional<Handover> slurm_command(const Options& options) {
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
  return Handover{command};
}

// Intel's has the name of MPICH's, but overlooks the slots in -hosts and every binding option.
std::optional<std::string> find_hydra(bool intel) {
  for (const std::string& file : find_on_path("mpiexec.hydra")) {
    if ((output_of({file, "--version"}).find("Intel(R) MPI") != std::string::npos) == intel)
      return file;
  }
  return std::nullopt;
}

// Adds what the two have in common.
void finish_hydra(Handover& handover, const Options& options, const Command& hosts) {
  Command& command = handover.command;
  if (options.tags == Tags::rank) command.emplace_back("-prepend-rank");
  if (options.tags == Tags::rank_and_stream) append(command, {"-prepend-pattern", "[1,%r]:"});
  if (options.universe_size > 0) append(command, {"-usize", std::to_string(options.universe_size)});
  // It has no option for this.
  if (options.timeout > 0) handover.variables["MPIEXEC_TIMEOUT"] = std::to_string(options.timeout);
  append(command, hosts);
  append_applications(command, options, {});
}

// It follows a machine file, and binds unless it is told not to.
std::optional<Handover> intel_command(const Options& options) {
  const Layout& layout = options.layout;
  if (options.hosts.empty() || binding_of(layout) != "none" || layout.ranks_in_turn > 0 ||
      !field_for_open_mpi(options.hosts).empty())
    return std::nullopt;
  const auto mpiexec = find_hydra(true);
  if (!mpiexec) return std::nullopt;
  Handover handover{{*mpiexec, "-genvall"},
                    {{"I_MPI_PIN", "0"}, {"I_MPI_JOB_RESPECT_PROCESS_PLACEMENT", "0"}}};
  if (options.timeout > 0)
    handover.variables["I_MPI_JOB_TIMEOUT"] = std::to_string(options.timeout);
  std::string lines;
  for (const Host& host : options.hosts)
    lines += text("{}:{}\n", host.with_user(), layout.hosts_in_turn ? 1 : host.slots);
  finish_hydra(handover, options, {"-machinefile", handover.hold_host_file(lines)});
  return handover;
}

std::optional<Handover> hydra_command(const Options& options) {
  const Layout& layout = options.layout;
  if (layout.ranks_in_turn > 0 || !field_for_open_mpi(options.hosts).empty()) return std::nullopt;
  const auto mpiexec = find_hydra(false);
  if (!mpiexec) return std::nullopt;
  Handover handover{{*mpiexec, "-genvall", "-bind-to", binding_of(layout)}};
  Command& command = handover.command;
  if (layout.cores_each > 0 && command.back() != "none")
    command.back() += text(":{}", layout.cores_each);
  if (!layout.map_by.empty() && layout.cores_each == 0) append(command, {"-map-by", layout.map_by});
  if (layout.ranks_per_host > 0 || layout.hosts_in_turn)
    append(command, {"-ppn", std::to_string(std::max(layout.ranks_per_host, 1))});
  finish_hydra(handover, options,
               options.hosts.empty() ? Command() : Command{"-hosts", host_list(options.hosts)});
  return handover;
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

std::optional<Handover> open_mpi_command(const Options& options) {
  const auto mpirun = find_open_mpi();
  if (!mpirun) return std::nullopt;
  const Layout& layout = options.layout;
  Handover handover{
      {*mpirun, "--allow-run-as-root", "--oversubscribe", "--bind-to", binding_of(layout)}};
  Command& command = handover.command;
  if (command.back() != "none") command.back() += ":overload-allowed";
  if (const std::string mapping = open_mpi_mapping(layout); mapping != "slot")
    append(command, {"--map-by", mapping});
  if (layout.threads_are_cores) command.emplace_back("--use-hwthread-cpus");
  if (options.tags != Tags::none) command.emplace_back("--tag-output");
  if (options.timeout > 0) append(command, {"--timeout", std::to_string(options.timeout)});
  Command flags;
  if (!field_for_open_mpi(options.hosts).empty()) {
    std::string lines;
    for (const Host& host : options.hosts) {
      lines += text("{} slots={}{}\n", host.with_user(), host.slots,
                    host.port.empty() ? "" : " port=" + host.port);
    }
    // Release 4's usual way of packing the hosts' names takes no colon.
    if (std::ranges::any_of(options.hosts, &Host::is_ipv6))
      handover.variables["OMPI_MCA_regx"] = "naive";
    append(flags, {"--hostfile", handover.hold_host_file(lines)});
  } else if (!options.hosts.empty()) {
    append(flags, {"-H", host_list(options.hosts)});
  }
  for (const std::string& name : given_settings()) append(flags, {"-x", name});
  for (const std::string& name : options.exported) append(flags, {"-x", name});
  if (options.universe_size > 0)
    append(flags, {"-x", text("{}={}", universe_size_variable, options.universe_size)});
  append_applications(command, options, flags);
  return handover;
}

std::optional<Handover> command_of(std::string_view launcher, const Options& options) {
  if (launcher == "slurm") return slurm_command(options);
  return launcher == "hydra" ? hydra_command(options) : open_mpi_command(options);
}

Handover choose_launcher(Options options) {
  for (Host& host : options.hosts) {
    if (options.layout.ranks_per_host > 0) host.slots = options.layout.ranks_per_host;
    if (!host.ifhn.empty() && host.ifhn != host.name) {
      fail(ErrorClass::arg,
           "ifhn={} of the host {} cannot be passed on; choose the network with WEFT_INTERFACE",
           host.ifhn, host.name);
    }
  }
  // With no -n, the launcher fills the allocation, or the hardware that only it can see.
  if ((!options.hosts.empty() && options.layout.ranks_in_turn == 0) ||
      options.applications.size() > 1) {
    default_rank_counts(options);
  }
  const auto& launchers = settings().launchers;
  for (const std::string& launcher : launchers) {
    if (auto handover = command_of(launcher, options)) return std::move(*handover);
  }
  if (std::ranges::count(launchers, "hydra") > 0) {
    if (auto handover = intel_command(options)) return std::move(*handover);
  }
  if (const std::string field = field_for_open_mpi(options.hosts); !field.empty())
    fail(ErrorClass::arg, "{} can be passed on only to Open MPI's mpirun, which is not found",
         field);
  if (options.layout.ranks_in_turn > 0) {
    throw Refusal(status_not_found,
                  "across hosts, --map-by ppr:N:LEVEL needs Open MPI's mpirun; use -N");
  }
  throw Refusal(
      status_not_found,
      text("a job on other hosts needs MPICH's mpiexec.hydra (Debian: mpich) or Open MPI's "
           "mpirun (Debian: openmpi-bin), and found none on PATH{}; install one on every host{}",
           setting_given("WEFT_LAUNCHERS") ? " that WEFT_LAUNCHERS allows" : "",
           find_hydra(true) ? ". Intel's serves only for given hosts, with no binding" : ""));
}

// A host's share of the ranks, as large as either launcher might make it.
std::int64_t most_ranks_on(const Host& host, const Options& options, std::int64_t ranks,
                           std::int64_t slots) {
  const auto divide_up = [](std::int64_t whole, std::int64_t by) { return (whole + by - 1) / by; };
  const std::int64_t hosts = std::ssize(options.hosts);
  const Layout& layout = options.layout;
  if (layout.hosts_in_turn) return divide_up(ranks, hosts);
  const std::int64_t own = layout.ranks_per_host > 0 ? layout.ranks_per_host : host.slots;
  if (layout.ranks_per_host > 0) slots = own * hosts;
  if (ranks <= slots) return std::min(own, ranks);
  return std::max((own * (ranks / slots)) + std::min(own, ranks % slots),
                  own + divide_up(ranks - slots, hosts));
}

}  // namespace

void default_rank_counts(Options& options) {
  std::int64_t slots = 0;
  for (const Host& host : options.hosts) slots += host.slots;
  if (slots == 0 && in_slurm_allocation())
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

int total_ranks(const Options& options) {
  std::int64_t ranks = 0;
  for (const Application& application : options.applications) ranks += application.ranks;
  return static_cast<int>(std::min<std::int64_t>(ranks, INT_MAX));
}

void apply_host_fields(Options& options) {
  const Hosts& hosts = options.hosts;
  if (hosts.empty()) return;
  const std::string& binding = hosts.front().binding;
  if (std::ranges::count(hosts, binding, &Host::binding) < std::ssize(hosts))
    fail(ErrorClass::arg, "binding= differs between the hosts, and a job has one binding");
  try {
    if (!binding.empty()) options.layout.read_binding(binding);
  } catch (const Error& error) {
    fail(ErrorClass::arg, "binding={} cannot be passed on: {}", binding, std::string(error.what()));
  }
  if (std::ranges::count(hosts, 0, &Host::max_slots) == std::ssize(hosts)) return;
  Options counted = options;
  default_rank_counts(counted);
  std::int64_t slots = 0;
  for (const Host& host : hosts) slots += host.slots;
  const int ranks = total_ranks(counted);
  for (const Host& host : hosts) {
    if (host.max_slots > 0 && most_ranks_on(host, options, ranks, slots) > host.max_slots) {
      fail(ErrorClass::arg, "{} ranks may exceed max_slots={} of the host {}", ranks,
           host.max_slots, host.name);
    }
  }
}

bool needs_other_hosts(const Options& options) {
  if (!options.hosts.empty())
    return !std::all_of(options.hosts.begin(), options.hosts.end(), is_this_host);
  if (!in_slurm_allocation()) return false;
  // salloc's shell stays on the login host, where there is no SLURMD_NODENAME.
  return environment("SLURM_JOB_NUM_NODES") != "1" || environment("SLURMD_NODENAME").empty();
}

void check_hand_over(const Options& options) { choose_launcher(options); }

void hand_over(const Options& options) {
  const Handover handover = choose_launcher(options);
  hide_mca_variables();
  for (const auto& [name, value] : handover.variables) setenv(name.c_str(), value.c_str(), 1);
  if (settings().verbose) log("running {}", shell_line(handover.command));
  execute(handover.command.front(), handover.command);
}

}  // namespace weft::weftrun
