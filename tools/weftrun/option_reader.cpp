#include "tools/weftrun/option_reader.hpp"

#include <unistd.h>
#include <boost/algorithm/string/join.hpp>

#include <algorithm>
#include <climits>

#include "core/base/words.hpp"
#include "tools/weftrun/config_file.hpp"

namespace weft::weftrun {
namespace {

// What makes a process a rank of a job on Weft, and so is neither withheld nor copied to others.
bool belongs_to_launch(std::string_view name) {
  return std::ranges::any_of(
      words_of("WEFT PMI OMPI_ PRTE_ MPI_LOCAL SLURM_ HYDRA_ PYTHONUNBUFFERED"),
      [name](std::string_view start) { return name.starts_with(start); });
}

// Beside a host file, a list picks some of its hosts, as in Open MPI.
Hosts hosts_of(const OptionReader::Scope& program) {
  if (program.host_list.empty()) return program.hosts;
  Hosts listed = parse_host_list(program.host_list);
  if (program.hosts.empty()) return listed;
  for (Host& host : listed) {
    const int index = index_of(program.hosts, host.name);
    if (index == std::ssize(program.hosts))
      fail(ErrorClass::arg, "the host list names {}, which the host file does not", host.name);
    Host whole = program.hosts[index];
    if (host.slots > 1) whole.slots = host.slots;
    whole.entries = host.entries;
    host = whole;
  }
  return listed;
}

// "1:30:00" as seconds, and anything else as it is.
std::string in_seconds(std::string_view time) {
  constexpr std::int64_t units[] = {1, 60, 3600, 86400};
  const auto fields = split(time, ':');
  if (fields.empty() || fields.size() > std::size(units)) return std::string(time);
  std::int64_t seconds = 0;
  for (std::size_t field = 0; field < fields.size(); ++field) {
    const std::int64_t count = parse_integer(fields[field]).value_or(-1);
    if (count < 0 || count > INT_MAX) return std::string(time);
    seconds += count * units[fields.size() - 1 - field];
  }
  return std::to_string(seconds);
}

}  // namespace

int parse_timeout(std::string_view option, std::string_view value) {
  const std::int64_t seconds = parse_integer(value).value_or(-1);
  if (seconds < 0 || seconds > INT_MAX) {
    fail(ErrorClass::arg, "{} {} is not a number of seconds from 0 to {}", option,
         shell_line({std::string(value)}), INT_MAX);
  }
  return static_cast<int>(seconds);
}

OptionReader::OptionReader(const Command& arguments) : segments_(1) {
  if (const auto seconds = environment("MPIEXEC_TIMEOUT"); !seconds.empty())
    options.timeout = parse_timeout("MPIEXEC_TIMEOUT", seconds);
  if (const auto size = environment("MPIEXEC_UNIVERSE_SIZE"); !size.empty())
    options.universe_size = parse_amount("MPIEXEC_UNIVERSE_SIZE", size, "ranks");
  for (const std::string& word : arguments) {
    if (word == ":") {
      segments_.emplace_back();
    } else {
      segments_.back().push_back(word);
    }
  }
}

bool OptionReader::next_segment() {
  if (segments_.empty()) return false;
  words.assign(segments_.front().begin(), segments_.front().end());
  segments_.pop_front();
  // Options with no program after them, before a file or on a line of it, are the next one's.
  if (programs_.empty() || !current().command.empty()) programs_.emplace_back();
  return true;
}

void OptionReader::end_segment() {
  current().command.assign(words.begin(), words.end());
  if (words.empty() && (!has_file_ || segments_.empty())) {
    fail(ErrorClass::arg, "no program is given{}; see weftrun --help",
         programs_.size() > 1 ? " after ':'" : "");
  }
}

Application OptionReader::finish_program(Scope& program) const {
  program.variables.insert(program.variables.begin(), shared.variables.begin(),
                           shared.variables.end());
  program.unset.insert(program.unset.end(), shared.unset.begin(), shared.unset.end());
  if (program.folder.empty()) program.folder = shared.folder;
  if (!program.inherits || !shared.inherits) {
    // What stays is what a remote shell would give a rank.
    const auto login = words_of("PATH HOME USER LOGNAME SHELL");
    for (const std::string& name : variables_called("*")) {
      if (!belongs_to_launch(name) && std::ranges::count(login, name) == 0 &&
          std::ranges::count(options.exported, name) == 0)
        program.unset.push_back(name);
    }
  }
  std::string& name = program.command.front();
  for (const std::string_view folder :
       split(program.path.empty() ? shared.path : program.path, ':')) {
    const auto file = std::filesystem::current_path() / folder / name;
    if (name.find('/') == std::string::npos && access(file.c_str(), X_OK) == 0 &&
        is_regular_file(file))
      name = file;
  }
  program.hosts = hosts_of(program);
  return program;
}

Options OptionReader::finish() {
  for (Scope& program : programs_) options.applications.push_back(finish_program(program));
  // Open MPI's launcher passes on only what it is told to.
  std::ranges::remove_copy_if(variables_called("*"), std::back_inserter(options.exported),
                              belongs_to_launch);
  // Hosts before the first program are the whole job's, unless another has hosts of its own.
  const auto has_hosts = [](const Application& each) { return !each.hosts.empty(); };
  if (std::none_of(options.applications.begin() + 1, options.applications.end(), has_hosts))
    options.hosts = std::exchange(options.applications.front().hosts, {});
  for (const Application& application : options.applications)
    add_hosts(options.hosts, application.hosts);
  return std::move(options);
}

void OptionReader::add_variable(Scope& to, std::string_view word) {
  if (word.empty() || word.starts_with('='))
    fail(ErrorClass::arg, "{} names no variable", shell_line({std::string(word)}));
  if (word.find('=') != std::string_view::npos) {
    to.variables.emplace_back(word);
  } else {
    std::ranges::move(variables_called(word), std::back_inserter(options.exported));
  }
}

void OptionReader::extend_variable(std::string_view pair, bool at_front) {
  const std::size_t bracket = pair.find('[');
  if (bracket == 0 || bracket == std::string_view::npos ||
      !pair.substr(std::min(bracket + 2, pair.size())).starts_with("]=")) {
    fail(ErrorClass::arg, "--{}-env needs a name with its separator, as in PATH[:]",
         at_front ? "prepend" : "append");
  }
  const std::string start = text("{}=", pair.substr(0, bracket));
  std::string value(environment(pair.substr(0, bracket)));
  for (const Scope* scope : {&shared, &current()}) {
    for (const std::string& variable : scope->variables) {
      if (variable.starts_with(start)) value = variable.substr(start.size());
    }
  }
  if (!value.empty()) value.insert(at_front ? 0 : value.size(), 1, pair[bracket + 1]);
  value.insert(at_front ? 0 : value.size(), pair.substr(bracket + 4));
  first_or_current().variables.push_back(start + value);
}

void OptionReader::add_mca(std::string_view pair, bool for_all) {
  const std::size_t sign = pair.find('=');
  const int program = static_cast<int>(programs_.size()) - 1;
  options.mca.push_back({std::string(pair.substr(0, sign)), std::string(pair.substr(sign + 1)),
                         for_all || program == 0 ? -1 : program});
}

void OptionReader::read_configuration(const std::string& path) {
  if (std::exchange(has_file_, true)) fail(ErrorClass::arg, "only one file may list the programs");
  std::ranges::move(read_config_file(path), std::back_inserter(segments_));
  if (segments_.empty()) fail(ErrorClass::arg, "{} lists no program", path);
}

// A line has -x and --mca options, or else NAME = VALUE. The command line's own parameters beat
// these, and so they go first.
void OptionReader::read_tuning_files(std::string_view paths) {
  const std::vector<McaOption> given = std::exchange(options.mca, {});
  for (const std::string_view path : split(paths, ',')) {
    for (const Command& line : read_config_file(std::string(path))) {
      const std::string whole = boost::join(line, " ");
      const std::size_t sign = whole.find('=');
      if (!whole.starts_with('-') && sign != std::string::npos) {
        add_mca(text("{}={}", trim(whole.substr(0, sign)), trim(whole.substr(sign + 1))), false);
        continue;
      }
      for (std::size_t next = 0; next < line.size(); next += 2) {
        if (line[next] == "-x" && next + 1 < line.size()) {
          add_variable(first_or_current(), line[next + 1]);
        } else if ((line[next] == "--mca" || line[next] == "-mca") && next + 2 < line.size()) {
          add_mca(text("{}={}", line[next + 1], line[next + 2]), false);
          ++next;
        } else {
          fail(ErrorClass::arg, "{}: {} is not -x NAME=VALUE, --mca NAME VALUE or NAME = VALUE",
               path, shell_line({whole}));
        }
      }
    }
  }
  options.mca.insert(options.mca.end(), given.begin(), given.end());
}

void OptionReader::read_runtime_options(std::string_view list) {
  Command meant;
  for (const std::string_view directive : split(list, ',')) {
    const std::size_t sign = directive.find('=');
    const std::string value(sign == std::string_view::npos ? "" : directive.substr(sign + 1));
    const bool on = value != "0" && match_keyword(value, "false").empty();
    const std::string_view name = match_keyword(
        directive.substr(0, sign),
        "error-nonzero-status abort-nonzero-status donotlaunch timeout spawn-timeout exec-agent "
        "max-restarts show-progress recoverable autorestart continuous notifyerrors "
        "output-proctable stop-on-exec stop-in-init stop-in-app report-state-on-timeout "
        "get-stack-traces report-child-jobs-separately fwd-environment aggregate-help-messages "
        "default-exec-agent");
    if (name.empty())
      fail(ErrorClass::arg, "--runtime-options has no {}", shell_line({std::string(directive)}));
    if (name.ends_with("nonzero-status")) {
      options.failure_ends_job = on;
    } else if (name == "default-exec-agent") {
      options.agent.clear();
    } else if (name == "timeout" || name == "spawn-timeout") {
      meant.push_back(text("--{}={}", name, in_seconds(value)));
    } else if (name == "exec-agent" || name == "max-restarts") {
      meant.push_back(text("--{}={}", name, value));
    } else if (name == "output-proctable" && !value.empty() && value != "-") {
      fail(ErrorClass::arg, "output-proctable={} is refused: the table goes to standard output",
           value);
    } else if (on && name != "aggregate-help-messages") {
      meant.push_back(text("--{}", name));
    }
  }
  words.insert(words.begin(), meant.begin(), meant.end());
}

void OptionReader::read_displays(std::string_view list) {
  for (const std::string_view directive : split(list, ',')) {
    const std::string_view name = match_keyword(directive.substr(0, directive.find('=')),
                                                "allocation bindings map map-devel topo cpus");
    if (name.empty()) {
      fail(ErrorClass::arg, "--display {} is not valid; accepted: allocation, bindings, map",
           shell_line({std::string(directive)}));
    }
    words.push_front(name == "bindings"        ? "--report-bindings"
                     : name == "allocation"    ? "--display-allocation"
                     : name.starts_with("map") ? "--display-map"
                                               : "--display-topo");
  }
}

}  // namespace weft::weftrun
