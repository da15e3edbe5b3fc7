#include "core/base/info.hpp"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <fstream>

#include "core/base/machine.hpp"

namespace weft {
namespace {

std::vector<std::string> own_command_line() {
  std::vector<std::string> words;
  std::ifstream file("/proc/self/cmdline");
  for (std::string word; std::getline(file, word, '\0');) words.push_back(word);
  return words;
}

}  // namespace

Hints describe_process() {
  Hints hints;
  describe_command(hints, own_command_line());
  hints.set("host", this_machine().nodename);
  hints.set("arch", this_machine().machine);
  if (std::array<char, PATH_MAX> path{}; ::getcwd(path.data(), path.size()) != nullptr) {
    hints.set("wdir", path.data());
  }
  return hints;
}

std::optional<std::string_view> Hints::find(std::string_view key) const {
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  if (entry == entries_.end()) return std::nullopt;
  return entry->value;
}

void Hints::set(std::string_view key, std::string_view value) {
  const auto entry = std::ranges::find(entries_, key, &Entry::key);
  if (entry == entries_.end()) {
    entries_.push_back({std::string(key), std::string(value)});
  } else {
    entry->value = value;
  }
}

bool Hints::erase(std::string_view key) {
  return std::erase_if(entries_, [&](const Entry& entry) { return entry.key == key; }) > 0;
}

Info* Info::make_predefined(Index index) {
  return index == environment_index ? new Info(Predefined{index}, describe_process()) : nullptr;
}

void describe_command(Hints& hints, const std::vector<std::string>& words) {
  if (words.empty()) return;
  hints.set("command", words.front());
  std::string arguments;
  for (std::size_t i = 1; i < words.size(); ++i) arguments += (i > 1 ? " " : "") + words[i];
  hints.erase("argv");
  if (!arguments.empty()) hints.set("argv", arguments);
}

}  // namespace weft
