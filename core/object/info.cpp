#include "core/object/info.hpp"

#include <unistd.h>

#include <array>
#include <boost/multi_index/key.hpp>
#include <boost/multi_index/ordered_index.hpp>
#include <boost/multi_index/ranked_index.hpp>
#include <boost/multi_index_container.hpp>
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

// Finding, adding and erasing by key, and finding by position, all take logarithmic time.
struct Hints::Table {
  struct Row {
    const std::string& key() const { return entry.key; }

    std::uint64_t serial;
    mutable Entry entry;
  };
  using ByKey = boost::multi_index::ordered_unique<boost::multi_index::key<&Row::key>, std::less<>>;
  using ByAge = boost::multi_index::ranked_unique<boost::multi_index::key<&Row::serial>>;

  boost::multi_index_container<Row, boost::multi_index::indexed_by<ByKey, ByAge>> rows;
  std::uint64_t next_serial = 0;
};

void Hints::Delete::operator()(Table* table) const { delete table; }

Hints::Hints(const Hints& other) : table_(other.table_ ? new Table(*other.table_) : nullptr) {}

std::optional<std::string_view> Hints::find(std::string_view key) const {
  if (!table_) return std::nullopt;
  const auto row = table_->rows.find(key);
  if (row == table_->rows.end()) return std::nullopt;
  return row->entry.value;
}

void Hints::set(std::string_view key, std::string_view value) {
  if (!table_) table_.reset(new Table);
  if (const auto row = table_->rows.find(key); row != table_->rows.end()) {
    row->entry.value = value;
  } else {
    table_->rows.insert({table_->next_serial++, {std::string(key), std::string(value)}});
  }
}

bool Hints::erase(std::string_view key) {
  if (!find(key)) return false;
  table_->rows.erase(table_->rows.find(key));
  return true;
}

std::size_t Hints::size() const { return table_ ? table_->rows.size() : 0; }

const Hints::Entry& Hints::at(std::size_t position) const {
  return table_->rows.get<1>().nth(position)->entry;
}

std::vector<Hints::Entry> Hints::entries() const {
  std::vector<Entry> all;
  for (std::size_t position = 0; position < size(); ++position) all.push_back(at(position));
  return all;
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
