#include "tools/weftrun/hand_over.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <map>
#include <optional>
#include <set>

#include "core/base/descriptor.hpp"
#include "core/base/files.hpp"
#include "core/base/log.hpp"
#include "core/base/settings.hpp"
#include "core/base/words.hpp"
#include "core/runtime/launchers/launcher.hpp"
#include "tools/weftrun/allocation.hpp"
#include "tools/weftrun/mapping.hpp"
#include "tools/weftrun/mca.hpp"
#include "tools/weftrun/rank_setup.hpp"
#include "tools/weftrun/remote_rank.hpp"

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

// The hosts, with an entry for each run of ranks if weftrun has placed them.
Hosts in_order_of_ranks(const Options& options) {
  if (options.host_of_rank.empty()) return options.hosts;
  Hosts runs;
  for (const int index : options.host_of_rank) {
    const Host& host = options.hosts[index];
    if (runs.empty() || runs.back().name != host.name) runs.push_back({host.name, 0, 0, host.user});
    ++runs.back().slots;
  }
  return runs;
}

std::string line_for_each_rank(const Options& options) {
  std::string lines;
  for (const int index : options.host_of_rank) lines += options.hosts[index].with_user() + '\n';
  return lines;
}

// The value of the other launchers' option for input; empty if they need none.
std::string input_readers(const Streams& streams) {
  if (streams.input_to_all) return "all";
  return streams.input_ranks.empty() || streams.input_ranks[0] == 0
             ? ""
             : std::to_string(streams.input_ranks[0]);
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
Command redirected(const Application& application, int timeout) {
  Command command = application.command;
  const bool own_path = std::ranges::any_of(
      application.variables, [](const std::string& word) { return word.starts_with("PATH="); });
  if (command[0].find('/') == std::string::npos && !own_path)
    command[0] = first_on_path(command[0]).value_or(command[0]);
  if (timeout > 0) command.insert(command.begin(), text("--timeout={}", timeout));
  return through_weft_exec(application, command);
}

// Blocked ranks report a timeout and end the job. The launcher ends one in which none is blocked.
std::string launchers_timeout(const Options& options) {
  constexpr int time_to_report = 10;
  return std::to_string(std::min(options.timeout, INT_MAX - time_to_report) + time_to_report);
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
    append(command, options.rank_prefix);
    append(command, redirected(application, options.timeout));
  }
}

// srun places ranks by its own rules, and numbers no applications.
std::optional<Handover> slurm_command(const Options& options) {
  const auto srun = first_on_path("srun");
  const bool placed = !options.host_of_rank.empty() && in_slurm_allocation();
  if (!srun || (!options.hosts.empty() && !placed) || options.applications.size() > 1)
    return std::nullopt;
  // Every Slurm has pmi2. The site's choice stands if the user has named one.
  Handover handover{
      {*srun, "--export=ALL",
       text("--kill-on-bad-exit={:d}", options.failure_ends_job && !wants_fault_tolerance())}};
  Command& command = handover.command;
  if (wants_fault_tolerance()) append(command, {"--no-kill", "--wait=0"});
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
  if (options.streams.tags != Tags::none) command.emplace_back("--label");
  if (options.timeout > 0) command.push_back("--time=0:" + launchers_timeout(options));
  if (const std::string readers = input_readers(options.streams); !readers.empty())
    command.push_back("--input=" + readers);
  if (placed) {
    append(command, {"--distribution=arbitrary", "--overcommit"});
    handover.variables["SLURM_HOSTFILE"] = handover.hold_host_file(line_for_each_rank(options));
  }
  append_applications(command, options, {});
  return handover;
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
  if (options.streams.tags == Tags::rank) command.emplace_back("-prepend-rank");
  if (options.streams.tags == Tags::rank_and_stream)
    append(command, {"-prepend-pattern", "[1,%r]:"});
  if (options.universe_size > 0) append(command, {"-usize", std::to_string(options.universe_size)});
  // It has no option for this.
  if (options.timeout > 0) handover.variables["MPIEXEC_TIMEOUT"] = launchers_timeout(options);
  if (options.reports.exit_codes) command.emplace_back("-print-all-exitcodes");
  if (wants_fault_tolerance()) command.emplace_back("-disable-auto-cleanup");
  append(command, options.hydra_words);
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
  if (options.timeout > 0) handover.variables["I_MPI_JOB_TIMEOUT"] = launchers_timeout(options);
  std::string lines;
  for (const Host& host : in_order_of_ranks(options))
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
  finish_hydra(
      handover, options,
      options.hosts.empty() ? Command() : Command{"-hosts", host_list(in_order_of_ranks(options))});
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

// Release 5 added the option that release 4 refuses.
Command recovery_words(const std::string& mpirun) {
  const bool is_older = output_of({mpirun, "--version"}).find(") 4.") != std::string::npos;
  return is_older ? Command{"--enable-recovery"} : Command{"--with-ft", "ulfm"};
}

std::optional<Handover> open_mpi_command(const Options& options) {
  const auto mpirun = find_open_mpi();
  if (!mpirun) return std::nullopt;
  const Layout& layout = options.layout;
  Handover handover{
      {*mpirun, "--allow-run-as-root", "--oversubscribe", "--bind-to", binding_of(layout)}};
  Command& command = handover.command;
  if (command.back() != "none") command.back() += ":overload-allowed";
  const bool placed = !options.host_of_rank.empty();
  if (const std::string mapping = placed ? "seq" : open_mpi_mapping(layout); mapping != "slot")
    append(command, {"--map-by", mapping});
  if (layout.ranks_in_turn > 0 && layout.rank_by == "node") append(command, {"--rank-by", "node"});
  if (options.streams.xml) command.emplace_back("--xml");
  if (const std::string readers = input_readers(options.streams); !readers.empty())
    append(command, {"--stdin", readers});
  if (!options.failure_ends_job) {
    handover.variables["OMPI_MCA_orte_abort_on_non_zero_status"] = "0";
    handover.variables["PRTE_MCA_state_base_error_non_zero_exit"] = "0";
  }
  if (wants_fault_tolerance()) append(command, recovery_words(*mpirun));
  if (layout.threads_are_cores) command.emplace_back("--use-hwthread-cpus");
  if (options.streams.tags != Tags::none) command.emplace_back("--tag-output");
  if (options.timeout > 0) append(command, {"--timeout", launchers_timeout(options)});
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
  } else if (placed) {
    // Only the default file goes on from one program to the next, in both releases.
    append(command, {"--default-hostfile", handover.hold_host_file(line_for_each_rank(options))});
  } else if (!options.hosts.empty()) {
    append(flags, {"-H", host_list(options.hosts)});
  }
  for (const std::string& name : given_settings()) append(flags, {"-x", name});
  for (const std::string& name : std::set(options.exported.begin(), options.exported.end()))
    append(flags, {"-x", name});
  if (options.universe_size > 0)
    append(flags, {"-x", text("{}={}", universe_size_variable, options.universe_size)});
  append_applications(command, options, flags);
  return handover;
}

// Names an option that this launcher has no word for; empty if there is none.
std::string beyond(std::string_view launcher, const Options& options) {
  if (launcher != "hydra" && options.reports.exit_codes)
    return "-print-all-exitcodes needs MPICH's mpiexec.hydra";
  if (launcher != "openmpi" && options.streams.xml) return "--xml needs Open MPI's mpirun";
  if (launcher == "hydra" && !input_readers(options.streams).empty())
    return "--stdin needs srun or Open MPI's mpirun";
  return "";
}

// Whether all ranks share the file, so that the launcher's own stream can be sent there.
bool is_one_file(const std::string& pattern) {
  return !pattern.empty() && !has_field(pattern, "rR");
}

void refuse_what_no_launcher_does(const Options& options) {
  const Streams& streams = options.streams;
  const auto refuse = [](std::string_view why) { fail(ErrorClass::arg, "across hosts, {}", why); };
  if (options.layout.rank_by == "span")
    refuse("--rank-by span is refused; rank by node or by a level");
  if (streams.input_ranks.size() > 1) refuse("--stdin takes one rank, all or none");
  if (streams.xml &&
      (streams.merged || !streams.output_file.empty() || !streams.error_file.empty()))
    refuse("--xml goes with no other routing of output");
  for (const std::string* pattern : {&streams.prefix, &streams.output_file, &streams.error_file}) {
    if (has_field(*pattern, "p")) refuse("a pattern cannot have %p; %h names the host");
    if (pattern != &streams.prefix && is_one_file(*pattern) && has_field(*pattern, "h"))
      refuse("a pattern for files needs %r beside %h");
  }
  const std::string field = field_for_open_mpi(options.hosts);
  if (!field.empty() && !options.host_of_rank.empty())
    refuse(field + " cannot be passed on together with the host of each rank");
}

std::optional<Handover> command_of(std::string_view launcher, Options options, bool intel = false) {
  if (!beyond(launcher, options).empty()) return std::nullopt;
  options.rank_prefix = delegate_to_ranks(options, launcher);
  if (launcher == "slurm") return slurm_command(options);
  if (launcher == "openmpi") return open_mpi_command(options);
  return intel ? intel_command(options) : hydra_command(options);
}

void redirect_own_streams(const Streams& streams) {
  if (!streams.xml_file.empty()) redirect_stream(STDOUT_FILENO, streams.xml_file);
  if (is_one_file(streams.output_file))
    redirect_stream(STDOUT_FILENO, expand(streams.output_file, {}));
  if (is_one_file(streams.error_file))
    redirect_stream(STDERR_FILENO, expand(streams.error_file, {}));
  if (!streams.input_to_all && streams.input_ranks.empty())
    dup2(Descriptor(open("/dev/null", O_RDONLY), "open /dev/null").get(), STDIN_FILENO);
}

Handover choose_launcher(Options options) {
  refuse_what_no_launcher_does(options);
  for (std::string* pattern : {&options.streams.output_file, &options.streams.error_file}) {
    if (is_one_file(*pattern)) pattern->clear();
  }
  if (!options.host_of_rank.empty()) {
    options.layout.ranks_per_host = 0;
    options.layout.hosts_in_turn = false;
  }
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
  if (total_ranks(options) > 0) options.streams.check_ranks(total_ranks(options));
  const auto& launchers = settings().launchers;
  for (const std::string& launcher : launchers) {
    if (auto handover = command_of(launcher, options)) return std::move(*handover);
  }
  if (std::ranges::count(launchers, "hydra") > 0) {
    if (auto handover = command_of("hydra", options, true)) return std::move(*handover);
  }
  for (const char* launcher : {"slurm", "hydra"}) {
    if (const std::string need = beyond(launcher, options); !need.empty())
      throw Refusal(status_not_found, "across hosts, " + need);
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

}  // namespace

void check_hand_over(const Options& options) { choose_launcher(options); }

void hand_over(const Options& options) {
  const Handover handover = choose_launcher(options);
  hand_on_mca_parameters(options);
  for (const auto& [name, value] : handover.variables) setenv(name.c_str(), value.c_str(), 1);
  if (settings().verbose) log("running {}", shell_line(handover.command));
  redirect_own_streams(options.streams);
  execute(handover.command.front(), handover.command);
}

}  // namespace weft::weftrun
