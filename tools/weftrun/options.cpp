#include "tools/weftrun/options.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <climits>
#include <cstdlib>
#include <deque>
#include <span>

#include "core/base/words.hpp"
#include "tools/weftrun/config_file.hpp"

namespace weft::weftrun {
namespace {

class HelpFormat : public CLI::Formatter {
  std::string make_usage(const CLI::App* /*app*/, std::string /*name*/) const override {
    return "Usage: weftrun [OPTION...] PROGRAM [ARGUMENT...] [: [OPTION...] PROGRAM ...]\n";
  }
};

// The type of an option whose value is two words, or one with '=' between them.
constexpr const char* pair_of_words = "NAME VALUE";

// Zero is no limit, as with the vendors' launchers.
int parse_timeout(std::string_view option, std::string_view value) {
  const std::int64_t seconds = parse_integer(value).value_or(-1);
  if (seconds < 0 || seconds > INT_MAX) {
    fail(ErrorClass::arg, "{} {} is not a number of seconds from 0 to {}", option,
         shell_line({std::string(value)}), INT_MAX);
  }
  return static_cast<int>(seconds);
}

// Gathers what the options say. A command line is read a program at a time.
struct Reading {
  Options options;
  Application shared;            // the variables and folder of every program
  std::deque<Command> segments;  // still to be read
  bool has_file = false;

  Application& current() { return options.applications.back(); }
  // As Open MPI's users expect, what comes before the first program is for all of them.
  Application& first_or_current() { return options.applications.size() == 1 ? shared : current(); }

  void add_variable(Application& to, const std::string& word) {
    if (word.empty() || word.starts_with('='))
      fail(ErrorClass::arg, "{} names no variable", shell_line({word}));
    (word.find('=') == std::string::npos ? options.exported : to.variables).push_back(word);
  }

  void set_hosts(Hosts hosts) {
    if (!options.hosts.empty())
      fail(ErrorClass::arg, "hosts are given twice; they apply to the whole job");
    options.hosts = std::move(hosts);
  }

  void read_configuration(const std::string& path) {
    if (std::exchange(has_file, true)) fail(ErrorClass::arg, "only one file may list the programs");
    std::ranges::move(read_config_file(path), std::back_inserter(segments));
  }

  void add_mca(const std::string& pair, bool for_all) {
    const std::size_t sign = pair.find('=');
    const int application = static_cast<int>(options.applications.size()) - 1;
    options.mca.push_back({pair.substr(0, sign), pair.substr(sign + 1),
                           for_all || application == 0 ? -1 : application});
  }

  void add_segments(const Command& words) {
    segments.emplace_back();
    for (const std::string& word : words) {
      if (word == ":") {
        segments.emplace_back();
      } else {
        segments.back().push_back(word);
      }
    }
  }
};

void declare_options(CLI::App& app, Reading& reading) {
  using Value = const std::string&;
  Options& options = reading.options;
  const auto add = [&app](const char* names, const char* value, const char* help,
                          const std::function<void(Value)>& take) {
    app.add_option_function(names, take, help)->type_name(value)->trigger_on_parse();
  };
  app.formatter(std::make_shared<HelpFormat>());
  app.set_version_flag("-V,--version", "weftrun (Weft) " WEFT_VERSION);
  add("-n,--np", "N", "Start N ranks of the program that follows (default: 1, or every slot)",
      [&](Value value) { reading.current().ranks = parse_amount("-n", value, "ranks"); });
  add("--configfile,--app", "FILE", "Read options and programs from FILE, one program on each line",
      [&](Value value) { reading.read_configuration(value); });

  add("-H,--host,--hosts", "HOST[:SLOTS],...", "Run on these hosts, through an installed launcher",
      [&](Value value) { reading.set_hosts(parse_host_list(value)); });
  add("-f,--hostfile,--machinefile", "FILE", "Read the hosts from FILE, one on each line",
      [&](Value value) { reading.set_hosts(read_host_file(value)); });
  add("-N,--ppn,--npernode", "N", "Put N ranks on each host",
      [&](Value value) { options.layout.ranks_per_host = parse_amount("-N", value, "ranks"); });
  add("--map-by", "LEVEL[:PE=N]", "Deal ranks round each node, socket, ...; or ppr:N:LEVEL",
      [&](Value value) { options.layout.read_mapping(value); });
  add("--bind-to", "LEVEL|none", "Give each rank one core, socket, ... (default: an equal share)",
      [&](Value value) { options.layout.read_binding(value); });
  app.add_flag_callback(
      "--use-hwthread-cpus", [&] { options.layout.threads_are_cores = true; },
      "Count hardware threads as cores");

  add("-x", "NAME[=VALUE]", "Set a variable, or pass it on to other hosts",
      [&](Value value) { reading.add_variable(reading.first_or_current(), value); });
  add("--genv", pair_of_words, "Set a variable for every program",
      [&](Value value) { reading.add_variable(reading.shared, value); });
  add("--env", pair_of_words, "Set a variable for the program that follows",
      [&](Value value) { reading.add_variable(reading.current(), value); });
  add("--genvlist,--envlist", "NAME,...", "Pass these variables on to other hosts",
      [&](Value value) {
        for (const std::string_view name : split(value, ','))
          reading.add_variable(reading.shared, std::string(name));
      });
  add("--wdir,--wd", "FOLDER", "Run in FOLDER",
      [&](Value value) { reading.first_or_current().folder = value; });

  app.add_flag_callback(
      "-l,--prepend-rank", [&] { options.tags = Tags::rank; }, "Start each line with its rank");
  app.add_flag_callback(
      "--tag-output", [&] { options.tags = Tags::rank_and_stream; },
      "Start each line with its rank and stream");
  add("--timeout", "SECONDS", "Say what each rank waits for and end the job, after this time",
      [&](Value value) { options.timeout = parse_timeout("--timeout", value); });
  app.add_flag_callback(
      "--stats", [] { setenv("WEFT_STATS", "1", 1); },
      "At the end, print each rank's waiting time and traffic");
  add("--usize", "N", "The value of MPI_UNIVERSE_SIZE",
      [&](Value value) { options.universe_size = parse_amount("--usize", value, "ranks"); });

  add("--mca,--omca", pair_of_words,
      "Set one of Open MPI's parameters; those for binding, mapping and variables have effect",
      [&](Value value) { reading.add_mca(value, false); });
  add("--gmca,--gomca,--prtemca,--pmixmca,--gpmixmca", pair_of_words, "The same, for every program",
      [&](Value value) { reading.add_mca(value, true); });

  const char* const idle = "Accepted, with no effect";
  app.add_flag("--oversubscribe,--allow-run-as-root")->description(idle);
  app.add_flag("--envall,--genvall,--disable-auto-cleanup")->description(idle);
  add("--launcher,--prefix", "VALUE", idle, [](Value) {});
}

[[noreturn]] void refuse_unknown(const CLI::App& app, const std::string& word) {
  Command names;
  for (const CLI::Option* option : app.get_options()) {
    for (const std::string& name : option->get_snames()) names.push_back("-" + name);
    for (const std::string& name : option->get_lnames()) names.push_back("--" + name);
  }
  const std::vector<std::string_view> candidates(names.begin(), names.end());
  fail(ErrorClass::arg, "{} is not an option; did you mean {}?", word, nearest(word, candidates));
}

// Removes the options from the front of `words` and spells them as CLI11 wants. MPI launchers take
// any option with one dash or two, and what follows the program's name is the program's.
Command take_options(const CLI::App& app, std::span<const std::string>& words) {
  const auto take = [&words] { return std::exchange(words, words.subspan(1)).front(); };
  Command taken;
  while (!words.empty() && words.front().starts_with('-')) {
    std::string word = take();
    if (word == "--") break;
    if (word.starts_with("-n") && parse_integer(word.substr(2))) word.insert(2, "=");
    const std::string given = word.substr(0, word.find('='));
    const std::string name = given.substr(given.starts_with("--") ? 2 : 1);
    taken.push_back((name.size() == 1 ? "-" : "--") + name);
    const CLI::Option* option = name.empty() ? nullptr : app.get_option_no_throw(taken.back());
    if (option == nullptr) refuse_unknown(app, given);
    const bool has_value = option->get_items_expected_max() > 0;
    if (given != word) {
      if (!has_value) fail(ErrorClass::arg, "{} takes no value", given);
      taken.push_back(word.substr(given.size() + 1));
    } else if (has_value) {
      if (words.empty()) fail(ErrorClass::arg, "{} needs a value", given);
      taken.push_back(take());
    }
    if (option->get_type_name() == pair_of_words && taken.back().find('=') == std::string::npos) {
      if (words.empty()) fail(ErrorClass::arg, "{} needs a name and a value", given);
      taken.back() += '=' + take();
    }
  }
  return taken;
}

}  // namespace

std::optional<Options> parse_options(const Command& arguments) {
  Reading reading;
  Options& options = reading.options;
  if (const auto seconds = environment("MPIEXEC_TIMEOUT"); !seconds.empty())
    options.timeout = parse_timeout("MPIEXEC_TIMEOUT", seconds);
  if (const auto size = environment("MPIEXEC_UNIVERSE_SIZE"); !size.empty())
    options.universe_size = parse_amount("MPIEXEC_UNIVERSE_SIZE", size, "ranks");
  CLI::App app("Starts an MPI job on Weft, whichever MPI its programs were built for.", "weftrun");
  declare_options(app, reading);
  for (reading.add_segments(arguments); !reading.segments.empty();) {
    const Command segment = std::move(reading.segments.front());
    reading.segments.pop_front();
    std::span<const std::string> words(segment);
    const Command flags = take_options(app, words);
    // Options with no program after them, before a file or on a line of it, are the next one's.
    if (options.applications.empty() || !reading.current().command.empty())
      options.applications.emplace_back();
    reading.current().command.assign(words.begin(), words.end());
    try {
      app.parse(Command(flags.rbegin(), flags.rend()));
    } catch (const CLI::Success& request) {
      app.exit(request);
      return std::nullopt;
    } catch (const CLI::ParseError& error) {
      fail(ErrorClass::arg, "{}", error.what());
    }
    if (words.empty() && (!reading.has_file || reading.segments.empty())) {
      fail(ErrorClass::arg, "no program is given{}; see weftrun --help",
           options.applications.size() > 1 ? " after ':'" : "");
    }
  }
  const Application& shared = reading.shared;
  for (Application& each : options.applications) {
    each.variables.insert(each.variables.begin(), shared.variables.begin(), shared.variables.end());
    if (each.folder.empty()) each.folder = shared.folder;
  }
  return options;
}

Command through_weft_exec(const Application& application, const Command& command) {
  Command whole{program_folder() / "weft-exec"};
  for (const std::string& variable : application.variables) whole.push_back("--env=" + variable);
  if (!application.folder.empty()) whole.push_back("--wdir=" + application.folder);
  whole.insert(whole.end(), command.begin(), command.end());
  return whole;
}

}  // namespace weft::weftrun
