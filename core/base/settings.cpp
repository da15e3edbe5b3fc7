#include "core/base/settings.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "core/base/error.hpp"
#include "core/base/log.hpp"
#include "core/base/words.hpp"

namespace weft {
namespace {

constexpr Setting table[] = {
    {"WEFT_TRANSPORTS", &Settings::transports, "shm,ofi,tcp", "shm,ofi,tcp",
     "Transports that may be used, in order of preference.", Setting::Change::before_start},
    {"WEFT_DIRECT_COPY", &Settings::direct_copy, "auto", "auto,always,never",
     "Whether the kernel copies long messages between ranks of a host; auto does if that is "
     "faster."},
    {"WEFT_INTERFACE", &Settings::interface, "", "",
     "Network interfaces or subnets for TCP and verbs, joined by commas, in order of preference.",
     Setting::Change::before_start},
    // The kernel gives up on unanswered data after about a quarter of an hour by itself.
    {"WEFT_TCP_TIMEOUT", &Settings::tcp_timeout, "60", "",
     "Seconds that another host may leave TCP unanswered before it counts as lost.",
     Setting::Change::before_start, 1, 900},
    {"WEFT_EXCHANGE", &Settings::exchange, "tcp", "tcp,launcher",
     "How hosts trade their ranks' addresses at the start; launcher is for hosts that TCP does not "
     "join."},
    {"WEFT_FABRIC_TIMEOUT", &Settings::fabric_timeout, "20", "",
     "Seconds, for each 4,096 ranks, in which libfabric must carry a job's first messages.",
     Setting::Change::before_start, 1, 86400},
    {"WEFT_CONNECT_TIMEOUT", &Settings::connect_timeout, "3600", "",
     "Seconds that MPI_Comm_connect waits for an accept if it has no timeout key; 0 is no limit."},
    {"WEFT_NAMES_DIR", &Settings::names_dir, "", "",
     "The private folder of published names, in place of /tmp/weft-names-UID."},
    {"WEFT_VERBOSE", &Settings::verbose, "0", "",
     "Each rank reports its ABI, launcher and binding, and the transport of each peer it uses.",
     Setting::Change::at_any_time},
    {"WEFT_STATS", &Settings::stats, "0", "",
     "At the end, the heaviest calls, the waiting and the traffic are printed. weftrun --stats "
     "sets it."},
    {"WEFT_CHECK", &Settings::check, "0", "",
     "Look for the program's mistakes; status 123 if there were errors. weftrun --check sets it."},
    {"WEFT_CHECK_SUPPRESS", &Settings::check_suppress, "", "",
     "Findings that the check leaves out, as KIND or KIND:LIBRARY, joined by commas."},
    {"WEFT_BUFFERING", &Settings::buffering, "1", "",
     "With 0, a standard send waits for its receive however short it is."},
    {"WEFT_TRACE", &Settings::trace, "", "",
     "The file for a timeline that Perfetto opens and weft-report draws. weftrun --trace sets it."},
    {"WEFT_TRACE_EVENTS", &Settings::trace_events, "1000000", "",
     "The most calls, requests and ends of messages that a trace holds, shared evenly by the "
     "ranks.",
     Setting::Change::never, 1, 20'000'000},
    {"WEFT_DEADLOCK", &Settings::deadlock, "end", "end,hold,ignore",
     "Whether a deadlocked job is reported and ended, held for a debugger, or left as it is."},
    {"WEFT_FAULT_TOLERANCE", &Settings::fault_tolerance, "0", "",
     "The job outlives ranks that die. weftrun --with-ft ulfm sets it."},
    {"WEFT_START_TIMEOUT", &Settings::start_timeout, "600", "",
     "With fault tolerance under another launcher, seconds that MPI_Init waits for the other "
     "ranks.",
     Setting::Change::never, 1, 1'000'000},
    {"WEFT_INITIAL_ERRHANDLER", &Settings::initial_errhandler, "mpi_errors_are_fatal",
     "mpi_errors_are_fatal,mpi_errors_abort,mpi_errors_return",
     "The error handler that a program starts with. weftrun --initial-errhandler sets it."},
    {"WEFT_BACKTRACE", &Settings::backtrace, "1", "",
     "Under weftrun, a rank that crashes or aborts gets a backtrace."},
    {"WEFT_AUDIT", &Settings::audit, "1", "",
     "weftrun and weft-exec also redirect programs that name their MPI by RPATH or a full path."},
    {"WEFT_GRACE", &Settings::grace, "2", "",
     "Seconds that ranks get to clean up after weftrun passes on a signal that ends the job."},
    {"WEFT_LAUNCHERS", &Settings::launchers, "slurm,hydra,openmpi", "slurm,hydra,openmpi",
     "Launchers that weftrun may hand a job on other hosts to, in order of preference."},
    {"WEFT_ABI", &Settings::abi, "standard", "standard,mpich,openmpi",
     "The ABI that the wrapper compilers build for, unless --abi is given."},
    {"WEFT_CC", &Settings::cc, "cc", "", "The compiler that weftcc runs."},
    {"WEFT_CXX", &Settings::cxx, "c++", "", "The compiler that weftcxx runs."},
    {"WEFT_FC", &Settings::fc, "gfortran", "", "The compiler that weftfort runs."},
};

bool allows(const Setting& setting, std::string_view word) {
  const auto choices = split(setting.choices, ',');
  return choices.empty() || std::find(choices.begin(), choices.end(), word) != choices.end();
}

// Each `parse` stores a value, and says whether it is acceptable.
bool parse(const Setting& /*setting*/, std::string_view value, bool& result) {
  result = value == "1";
  return result || value == "0";
}

bool parse(const Setting& setting, std::string_view value, std::int64_t& result) {
  result = parse_integer(value).value_or(-1);
  return result >= setting.least && result <= setting.most;
}

bool parse(const Setting& setting, std::string_view value, std::string& result) {
  result = value;
  return allows(setting, result);
}

bool parse(const Setting& setting, std::string_view value, std::vector<std::string>& result) {
  for (const std::string_view word : split(value, ',')) {
    if (!allows(setting, word)) return false;
    if (std::find(result.begin(), result.end(), word) == result.end()) result.emplace_back(word);
  }
  return true;
}

void assign(Settings& values, const Setting& setting, std::string_view value) {
  const auto assign_to = [&]<class T>(T Settings::*member) {
    T result{};
    if (!parse(setting, value, result)) {
      fail(ErrorClass::arg, "{}={} is not valid; accepted: {}", setting.name, value,
           setting.accepted());
    }
    values.*member = std::move(result);
  };
  std::visit(assign_to, setting.member);
}

// These two are never destroyed, because a program may call MPI from its own exit handlers.
Settings& values() {
  static auto* const values = [] {
    Settings result;
    for (const Setting& setting : table) assign(result, setting, setting.value());
    return new Settings(std::move(result));
  }();
  return *values;
}

std::map<std::string_view, std::string>& overrides() {
  static auto* const overrides = new std::map<std::string_view, std::string>;
  return *overrides;
}

std::string_view given_value(std::string_view name) {
  const auto found = overrides().find(name);
  return found == overrides().end() ? environment(name) : found->second;
}

}  // namespace

bool Setting::given() const { return setting_given(name); }

std::string_view Setting::value() const { return given() ? given_value(name) : default_value; }

std::string Setting::accepted() const {
  if (std::holds_alternative<bool Settings::*>(member)) return "0 or 1";
  if (std::holds_alternative<std::int64_t Settings::*>(member))
    return text("a whole number from {} to {}", least, most);
  if (choices.empty()) return "any text";
  const bool one = std::holds_alternative<std::string Settings::*>(member);
  return text("{} {}", one ? "one of" : "a list from", choices);
}

std::span<const Setting> setting_table() { return table; }

const Settings& settings() { return values(); }

bool wants_fault_tolerance() {
  if (setting_given("WEFT_FAULT_TOLERANCE")) return settings().fault_tolerance;
  return std::ranges::any_of(
      std::array{"OMPI_MCA_mpi_ft_enable", "MPIR_CVAR_ENABLE_FT"},
      [](const char* name) { return environment(name) == "1" || environment(name) == "true"; });
}

void change_setting(const Setting& setting, std::string value) {
  assign(values(), setting, value.empty() ? setting.default_value : value);
  overrides()[setting.name] = std::move(value);
}

bool setting_given(std::string_view name) { return !given_value(name).empty(); }

void point_out_unknown_settings() {
  constexpr std::string_view start = "WEFT_";
  std::vector<std::string_view> names;
  for (const Setting& setting : table)
    names.push_back(std::string_view(setting.name).substr(start.size()));
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    const std::string_view assignment = *entry;
    if (!assignment.starts_with(start)) continue;
    const std::string_view name = assignment.substr(0, assignment.find('='));
    const auto meant = nearest(name.substr(start.size()), names);
    if (meant == name.substr(start.size())) continue;
    log("{} is not a setting and has no effect; {}", name,
        meant ? text("did you mean {}{}?", start, *meant) : "weft-info lists them");
  }
}

}  // namespace weft
