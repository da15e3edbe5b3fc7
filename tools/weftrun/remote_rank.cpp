#include "tools/weftrun/remote_rank.hpp"

#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <map>

#include "core/base/words.hpp"
#include "tools/weftrun/allocation.hpp"
#include "tools/weftrun/binding.hpp"
#include "tools/weftrun/guard.hpp"
#include "tools/weftrun/processes.hpp"
#include "tools/weftrun/rank_setup.hpp"
#include "tools/weftrun/relay.hpp"

namespace weft::weftrun {
namespace {

// What travels to a rank, each as a word NAME=VALUE.
template <class Visit>
void for_each_field(Options& options, Visit visit) {
  Layout& layout = options.layout;
  visit("bind-to", layout.bind_to);
  visit("map-by", layout.map_by);
  visit("rank-by", layout.rank_by);
  visit("ppr", layout.ranks_in_turn);
  visit("cores", layout.cores_each);
  visit("hwthreads", layout.threads_are_cores);
  visit("cpu-list", layout.cpu_list);
  visit("ordered", layout.ordered);
  visit("slots", layout.slots);
  visit("rankfile", layout.by_rank_file);
  visit("physical", layout.physical_slots);
  visit("hosts", options.host_of_rank);
  visit("membind", options.memory_policy);
  visit("gpus", options.gpus_each);
  visit("launch", options.launches);
  visit("report-map", options.reports.map);
  visit("report-bindings", options.reports.bindings);
  visit("report-processes", options.reports.processes);
  Streams& streams = options.streams;
  visit("prefix", streams.prefix);
  visit("merged", streams.merged);
  visit("raw", streams.raw);
  visit("output", streams.output_file);
  visit("errors", streams.error_file);
  visit("copied", streams.copied);
  visit("only", streams.only_rank);
}

std::string encode_field(const std::string& value) { return value; }
std::string encode_field(int value) { return std::to_string(value); }
template <class T>
std::string encode_field(const std::vector<T>& values) {
  std::string word;
  for (const T& value : values) word += encode_field(value) + '/';
  return word;
}

void decode_field(std::string_view word, std::string& value) { value = word; }
void decode_field(std::string_view word, bool& value) { value = word == "1"; }
void decode_field(std::string_view word, int& value) {
  value = static_cast<int>(parse_integer(word).value_or(0));
}
template <class T>
void decode_field(std::string_view word, std::vector<T>& values) {
  for (const std::string_view each : split(word, '/')) decode_field(each, values.emplace_back());
  if (!values.empty()) values.pop_back();
}

// Whether the binding is beyond what every launcher can be told.
bool binds_at_rank(const Options& options) {
  const Layout& layout = options.layout;
  const bool renumbers =
      !layout.rank_by.empty() && layout.rank_by != "slot" && layout.rank_by != "node";
  const bool bound = !layout.binding_level().empty() && layout.binding_level() != "none";
  return !layout.slots.empty() || !layout.cpu_list.empty() || layout.ordered ||
         layout.bind_to == "rr" || (bound && (renumbers || !options.host_of_rank.empty()));
}

struct Position {
  int rank;
  int size;
  int local_rank;
  int local_size;
};

int launcher_number(const char* variable) {
  const auto number = parse_integer(environment(variable));
  if (!number) fail(ErrorClass::other, "the launcher has not set {}", variable);
  return static_cast<int>(*number);
}

Position position_under(std::string_view launcher, const std::vector<int>& host_of_rank) {
  const auto number = launcher_number;
  Position position{};
  if (launcher == "slurm") {
    position = {number("SLURM_PROCID"), number("SLURM_STEP_NUM_TASKS"), number("SLURM_LOCALID"),
                slurm_counts("SLURM_STEP_TASKS_PER_NODE").at(number("SLURM_NODEID"))};
  } else if (launcher == "hydra") {
    position = {number("PMI_RANK"), number("PMI_SIZE"), number("MPI_LOCALRANKID"),
                number("MPI_LOCALNRANKS")};
  } else {
    position = {number("OMPI_COMM_WORLD_RANK"), number("OMPI_COMM_WORLD_SIZE"),
                number("OMPI_COMM_WORLD_LOCAL_RANK"), number("OMPI_COMM_WORLD_LOCAL_SIZE")};
  }
  if (host_of_rank.empty()) return position;
  // Hydra counts anew each time that its list returns to a host.
  const int host = host_of_rank.at(position.rank);
  const auto first = host_of_rank.begin();
  position.local_rank = static_cast<int>(std::count(first, first + position.rank, host));
  position.local_size = static_cast<int>(std::ranges::count(host_of_rank, host));
  return position;
}

void bind_rank(Layout layout, Position position) {
  if (layout.by_rank_file) {
    layout.slots = {layout.slots.at(position.rank)};
    position.local_rank = 0;
    position.local_size = 1;
  }
  const std::vector<Cpus> plan = plan_binding(layout, position.local_size, allowed_cpus());
  if (!plan.empty() && !CpuMask(plan.at(position.local_rank)).bind()) fail_system("bind the rank");
}

// Ends as the rank does, once its output has been written. Launchers signal the whole process
// group, so nothing needs passing on.
int relay_rank(const Streams& streams, const Position& position, const Command& command) {
  Inheritance inheritance;
  getrlimit(RLIMIT_NOFILE, &inheritance.open_files);
  sigset_t blocked = watched_signals();
  sigaddset(&blocked, SIGPIPE);
  sigprocmask(SIG_BLOCK, &blocked, &inheritance.blocked_signals);
  Relay relay(streams, position.size, position.rank, 1);
  const pid_t child = [&] {
    const Relay::Outlets outlets = relay.add_rank(position.rank);
    return spawn({command.front(),
                  command,
                  {STDIN_FILENO, outlets.output.get(), outlets.errors.get()},
                  std::nullopt},
                 inheritance);
  }();
  relay.start({child});
  int status = 0;
  if (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0) fail_system("wait for the rank");
  relay.finish();
  if (WIFEXITED(status)) return std::max<int>(WEXITSTATUS(status), relay.lost_output());
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  std::signal(WTERMSIG(status), SIG_DFL);
  sigemptyset(&blocked);
  sigaddset(&blocked, WTERMSIG(status));
  sigprocmask(SIG_UNBLOCK, &blocked, nullptr);
  raise(WTERMSIG(status));
  return status_of_signal(WTERMSIG(status));
}

}  // namespace

Command delegate_to_ranks(Options& options, std::string_view launcher) {
  Options delegated = options;
  Layout& layout = options.layout;
  if (binds_at_rank(options)) {
    layout.bind_to = "none";
    layout.cores_each = 0;
    if (layout.ranks_in_turn == 0) layout.map_by.clear();
  } else {
    delegated.layout = {};
  }
  const bool counts_locally = !delegated.layout.by_rank_file && binds_at_rank(delegated);
  if (!counts_locally && options.gpus_each < 0) delegated.host_of_rank.clear();
  if (options.streams.is_rerouted()) {
    delegated.streams.prefix = options.streams.line_prefix();
    options.streams.tags = Tags::none;
  } else {
    delegated.streams = {};
  }

  Options defaults;
  std::map<std::string, std::string> usual;
  for_each_field(defaults,
                 [&](const char* name, auto& value) { usual[name] = encode_field(value); });
  Command words;
  for_each_field(delegated, [&](const char* name, auto& value) {
    if (encode_field(value) != usual[name])
      words.push_back(text("{}={}", name, encode_field(value)));
  });
  if (words.empty()) return {};
  words.insert(words.begin(),
               {program_folder() / "weftrun", remote_rank_option, std::string(launcher)});
  return words;
}

int run_remote_rank(const Command& arguments) {
  const auto start =
      std::ranges::find_if(arguments, [](const auto& word) { return word.starts_with('/'); });
  if (start == arguments.begin() || start == arguments.end())
    fail(ErrorClass::arg, "{} is for weftrun's own use", remote_rank_option);
  const Command command(start, arguments.end());
  Options options;
  for (const std::string_view word : std::span(arguments.begin() + 1, start)) {
    const std::size_t sign = word.find('=');
    for_each_field(options, [&](const char* name, auto& value) {
      if (word.substr(0, sign) == name) decode_field(word.substr(sign + 1), value);
    });
  }

  const Position position = position_under(arguments.front(), options.host_of_rank);
  if (binds_at_rank(options)) bind_rank(options.layout, position);
  set_memory_policy(options.memory_policy);
  if (options.gpus_each >= 0)
    setenv(devices_variable, devices_of(position.local_rank, options.gpus_each).c_str(), 1);
  // What follows weft-exec and its options.
  const Command program(std::find_if_not(command.begin() + 1, command.end(),
                                         [](const auto& word) { return word.starts_with("--"); }),
                        command.end());
  report_placement(options.reports, position.rank, allowed_cpus(), program);
  if (!options.launches) return 0;
  if (options.reports.processes && !program.empty())
    report_process(position.rank, getpid(), program);
  if (options.streams.is_rerouted()) return relay_rank(options.streams, position, command);
  execute(command.front(), command);
}

}  // namespace weft::weftrun
