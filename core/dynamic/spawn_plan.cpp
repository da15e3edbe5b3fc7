#include "core/dynamic/spawn_plan.hpp"

#include <unistd.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <cerrno>
#include <climits>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "core/base/error.hpp"
#include "core/base/files.hpp"
#include "core/base/machine.hpp"
#include "core/base/words.hpp"
#include "core/comm/hints.hpp"

namespace weft {
namespace {

namespace fs = std::filesystem;

// The key "file" names lines of KEY=VALUE, which the info's own keys override.
Hints with_keys_from_file(Hints hints) {
  const std::string path(hints.find("file").value_or(""));
  if (path.empty()) return hints;
  const auto contents = read_file(path);
  if (!contents) fail(ErrorClass::spawn, "cannot read the file {}: {}", path, std::strerror(errno));
  for (std::string_view line : split(*contents, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    line = trim(line);
    if (line.empty() || line.starts_with('#')) continue;
    const std::size_t sign = line.find('=');
    if (sign == std::string_view::npos)
      fail(ErrorClass::spawn, "the line \"{}\" of {} is not KEY=VALUE", line, path);
    const std::string_view key = trim(line.substr(0, sign));
    if (!hints.find(key)) hints.set(key, trim(line.substr(sign + 1)));
  }
  return hints;
}

// MPICH's and Open MPI's other names for the keys that are read.
constexpr std::pair<std::string_view, std::string_view> key_synonyms[] = {
    {"hosts", "host"},         {"add-host", "host"},  {"PMIX_HOST", "host"},
    {"PMIX_ADD_HOST", "host"}, {"PMIX_WDIR", "wdir"}, {"PMIX_BINDTO", "bind_to"},
    {"PMIX_MAPBY", "map_by"},
};

// Their keys that would change where the children run or what they see, with what to do instead.
constexpr std::pair<std::string_view, std::string_view> refused_keys[] = {
    {"hostfile add-hostfile PMIX_HOSTFILE PMIX_ADD_HOSTFILE", "name the hosts with the key host"},
    {"npernode pernode ppr mapper rank_by PMIX_PPR PMIX_MAPPER PMIX_RANKBY",
     "place the children with the keys host and map_by"},
    {"ompi_prefix PMIX_PREFIX", "set PATH and LD_LIBRARY_PATH with the key env"},
    {"ompi_preload_binary ompi_preload_files PMIX_PRELOAD_BIN PMIX_PRELOAD_FILES",
     "put the files on every host"},
    {"ompi_stdin_target PMIX_STDIN_TGT", "children get no input"},
    {"ompi_non_mpi", "children must call MPI_Init"},
};

Hints keys_of(const SpawnOrder& order) {
  Hints hints = with_keys_from_file(order.hints);
  for (const auto& [synonym, key] : key_synonyms) {
    if (!hints.find(synonym)) continue;
    const std::string value(hints.find(synonym).value_or(""));
    if (hints.find(key).value_or(value) != value)
      fail(ErrorClass::spawn, "the keys {} and {} disagree", key, synonym);
    hints.set(key, value);
  }
  for (const auto& [keys, advice] : refused_keys) {
    for (const std::string_view key : words_of(keys)) {
      const std::string_view value = find_word(hints, key).value_or("");
      if (!value.empty() && value != "false" && value != "none")
        fail(ErrorClass::spawn, "the key {} is not supported; {}", key, advice);
    }
  }
  return hints;
}

std::vector<std::string> variables_in(const Hints& hints) {
  std::vector<std::string> variables;
  for (const std::string_view key : {"ompi_param", "env", "PMIX_ENVAR"}) {
    for (const std::string_view line : split(hints.find(key).value_or(""), '\n')) {
      if (line.starts_with('='))
        fail(ErrorClass::info_value, "\"{}\" in the key {} names no variable", line, key);
      if (line.find('=') != std::string_view::npos) {
        variables.emplace_back(line);
      } else if (const char* own = std::getenv(std::string(line).c_str())) {
        variables.push_back(text("{}={}", line, own));
      }
    }
  }
  return variables;
}

// The largest number up to `most` in a list of "a", "a:b" and "a:b:step"; negative if there is
// none.
std::int64_t largest_allowed(std::string_view soft, int most) {
  std::int64_t best = -1;
  for (const std::string_view triplet : split(soft, ',')) {
    std::vector<std::int64_t> numbers;
    for (const std::string_view word : split(triplet, ':'))
      numbers.push_back(parse_integer(trim(word)).value_or(INT64_MIN));
    const bool valid =
        !numbers.empty() && numbers.size() <= 3 && std::ranges::all_of(numbers, [](auto number) {
          return number >= INT_MIN && number <= INT_MAX;
        });
    const std::int64_t step = numbers.size() == 3 ? numbers[2] : 1;
    if (!valid || step == 0)
      fail(ErrorClass::info_value, "soft \"{}\" is not a list of A, A:B and A:B:STEP", soft);
    const std::int64_t first = numbers[0];
    const std::int64_t last = numbers[std::min<std::size_t>(numbers.size() - 1, 1)];
    if ((last - first) * step < 0) continue;
    const std::int64_t lowest = step > 0 ? first : first - (first - last) / step * step;
    const std::int64_t highest = std::min<std::int64_t>(std::max(first, last), most);
    if (lowest <= highest) best = std::max(best, highest - (highest - lowest) % step);
  }
  return best;
}

int ranks_for(const SpawnOrder& order, const Hints& hints) {
  const auto soft = hints.find("soft");
  if (!soft) return order.most;
  const std::int64_t ranks = largest_allowed(*soft, order.most);
  if (ranks < 0)
    fail(ErrorClass::spawn, "soft \"{}\" allows no number of processes up to {}", *soft,
         order.most);
  return static_cast<int>(ranks);
}

// A bare name is looked for along the key "path", then along PATH. Any relative one is then looked
// for in the caller's folder and in the one that it is to run in.
std::string find_program(const std::string& name, const Hints& hints, const fs::path& folder) {
  std::vector<fs::path> places;
  const auto add = [&](std::string_view list) {
    for (const std::string_view place : split(list, ':')) places.emplace_back(place);
  };
  add(hints.find("path").value_or(""));
  if (name.find('/') == std::string::npos) add(environment("PATH"));
  places.insert(places.end(), {".", folder});
  int cause = ENOENT;
  for (const fs::path& place : places) {
    const fs::path file = place / name;
    std::error_code ignored;
    if (!fs::is_regular_file(file, ignored)) continue;
    if (access(file.c_str(), X_OK) == 0) return fs::absolute(file);
    cause = errno;
  }
  fail(ErrorClass::spawn, "cannot run {}: {}", name, std::strerror(cause));
}

}  // namespace

Errhandler::Action initial_errhandler(const SpawnOrder& order) {
  const Hints hints = with_keys_from_file(order.hints);
  const std::string name(
      find_word(hints, "mpi_initial_errhandler").value_or("mpi_errors_are_fatal"));
  if (const auto action = Errhandler::action_named(name)) return *action;
  fail(ErrorClass::info_value, "mpi_initial_errhandler \"{}\" is not a predefined handler", name);
}

void plan_layout(const SpawnOrder& order, SpawnRequest& request) {
  const Hints hints = keys_of(order);
  for (const auto& [key, policy] :
       {std::pair("bind_to", &request.binding), std::pair("map_by", &request.mapping)}) {
    const std::string value =
        boost::to_lower_copy(std::string(find_word(hints, key).value_or(*policy)));
    if (!policy->empty() && value != *policy)
      fail(ErrorClass::spawn, "the key {} applies to the whole job, and has two values", key);
    *policy = value;
  }
}

Deadline deadline_of(const SpawnOrder& order) {
  return deadline_in(with_keys_from_file(order.hints));
}

bool names_this_host(const std::string& host) {
  const std::string own = this_machine().nodename;
  return host.empty() || host == "localhost" || host == "127.0.0.1" || host == own ||
         host == own.substr(0, own.find('.'));
}

SpawnRequest::Program plan_program(const SpawnOrder& order, int position) try {
  const Hints hints = keys_of(order);
  SpawnRequest::Program program{order.command, ranks_for(order, hints), position,
                                fs::absolute(hints.find("wdir").value_or(".")),
                                std::string(find_word(hints, "host").value_or(""))};
  if (!fs::is_directory(program.folder))
    fail(ErrorClass::spawn, "wdir {} is not a folder", program.folder);
  if (const auto arch = find_word(hints, "arch"); arch && *arch != this_machine().machine) {
    fail(ErrorClass::spawn, "arch \"{}\" is not this machine's, which is {}", *arch,
         std::string(this_machine().machine));
  }
  if (const auto word = find_word(hints, "appnum")) {
    const std::int64_t appnum = parse_integer(*word).value_or(-1);
    if (appnum < 0 || appnum > INT_MAX)
      fail(ErrorClass::info_value, "appnum \"{}\" is not a whole number from 0", *word);
    program.appnum = static_cast<int>(appnum);
  }
  program.variables = variables_in(hints);
  program.command.front() = find_program(order.command.front(), hints, program.folder);
  return program;
} catch (const fs::filesystem_error& error) {
  fail(ErrorClass::spawn, "cannot run {}: {}", order.command.front(), error.what());
}

}  // namespace weft
