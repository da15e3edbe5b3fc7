#include "core/object/info.hpp"

#include <unistd.h>

#include <array>
#include <climits>
#include <ext/pb_ds/assoc_container.hpp>
#include <ext/pb_ds/tree_policy.hpp>
#include <fstream>
#include <map>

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

// Finding, adding and erasing by key, and finding by position, all take logarithmic time.
struct Hints::Table {
  std::map<std::string, std::uint64_t, std::less<>> serials;
  // Boost's ranked index points into its nodes, which Valgrind reports to users as possible leaks.
  __gnu_pbds::tree<std::uint64_t, Entry, std::less<>, __gnu_pbds::rb_tree_tag,
                   __gnu_pbds::tree_order_statistics_node_update>
      entries;
  std::uint64_t next_serial = 0;
};

void Hints::Delete::operator()(Table* table) const { delete table; }

Hints::Hints(const Hints& other) : table_(other.table_ ? new Table(*other.table_) : nullptr) {}

std::optional<std::string_view> Hints::find(std::string_view key) const {
  if (!table_) return std::nullopt;
  const auto found = table_->serials.find(key);
  if (found == table_->serials.end()) return std::nullopt;
  return table_->entries.find(found->second)->second.value;
}

void Hints::set(std::string_view key, std::string_view value) {
  if (!table_) table_.reset(new Table);
  const auto [place, is_new] = table_->serials.emplace(key, table_->next_serial);
  if (is_new) ++table_->next_serial;
  table_->entries[place->second] = {std::string(key), std::string(value)};
}

bool Hints::erase(std::string_view key) {
  if (!find(key)) return false;
  const auto found = table_->serials.find(key);
  table_->entries.erase(found->second);
  table_->serials.erase(found);
  return true;
}

std::size_t Hints::size() const { return table_ ? table_->serials.size() : 0; }

const Hints::Entry& Hints::at(std::size_t position) const {
  return table_->entries.find_by_order(position)->second;
}

std::vector<Hints::Entry> Hints::entries() const {
  std::vector<Entry> all;
  for (std::size_t position = 0; position < size(); ++position) all.push_back(at(position));
  return all;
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
