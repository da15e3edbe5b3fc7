#include "tools/weftrun/rank_file.hpp"

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <map>

#include "core/base/error.hpp"
#include "core/base/words.hpp"
#include "tools/weftrun/text_file.hpp"

namespace weft::weftrun {
namespace {

std::string without_blanks(std::string_view line) {
  std::string joined;
  for (const std::string_view word : words_of(line)) joined += word;
  return joined;
}

Host host_called(std::string_view name, const Hosts& known, const std::string& where) {
  if (boost::istarts_with(name, "+n")) {
    const std::int64_t index = parse_integer(name.substr(2)).value_or(-1);
    if (index < 0 || index >= std::ssize(known))
      fail(ErrorClass::arg, "{}: {} is not one of the job's {} hosts", where, name, known.size());
    return known[index];
  }
  const Host host = parse_host_list(name, where).front();
  const int index = index_of(known, host.name);
  return index < std::ssize(known) ? known[index] : host;
}

}  // namespace

std::vector<RankLine> read_rank_file(const std::string& path, const Hosts& known) {
  std::map<std::int64_t, RankLine> lines;
  int number = 0;
  for (const std::string& entry : read_entries(path, "the rank file ")) {
    const std::string where = text("{}, line {}", path, ++number);
    if (words_of(entry).empty()) continue;
    const std::size_t sign = std::min(entry.find('='), entry.size());
    const std::string key = without_blanks(entry.substr(0, sign));
    const auto rank =
        boost::istarts_with(key, "rank") ? parse_integer(key.substr(4)) : std::nullopt;
    const std::string place = entry.substr(std::min(sign + 1, entry.size()));
    const auto words = words_of(place);
    if (!rank || *rank < 0 || words.empty())
      fail(ErrorClass::arg, "{} is not understood; write rank 0=HOST slot=0-3", where);
    const std::string field = without_blanks(place).substr(words[0].size());
    const std::string slots = field.substr(field.find('=') + 1);
    const bool named = boost::istarts_with(field, "slot=") || boost::istarts_with(field, "slots=");
    // "slot=1 2" must not become core 12.
    const auto splits_number = [](std::string_view one, std::string_view next) {
      return std::isdigit(one.back() & 0xff) != 0 && std::isdigit(next.front() & 0xff) != 0;
    };
    if (!field.empty() && (!named || !parse_slots(slots) ||
                           std::ranges::adjacent_find(words, splits_number) != words.end())) {
      fail(ErrorClass::arg, "{}: after the host comes slot=CORES or slot=SOCKET:CORES, as in 0:1-3",
           where);
    }
    if (!lines.emplace(*rank, RankLine{host_called(words[0], known, where), slots}).second)
      fail(ErrorClass::arg, "{}: rank {} is placed twice", where, *rank);
  }
  std::vector<RankLine> ranks;
  for (auto& [rank, line] : lines) {
    if (rank != std::ssize(ranks)) break;
    ranks.push_back(std::move(line));
  }
  if (ranks.empty() || ranks.size() < lines.size())
    fail(ErrorClass::arg, "{} has no line for rank {}", path, ranks.size());
  return ranks;
}

std::vector<int> parse_rank_map(std::string_view map, int hosts) {
  const auto require = [&](bool holds) {
    if (holds) return;
    fail(ErrorClass::arg,
         "-rankmap {} is not a list of hosts from 0 to {}, or of (FIRST,HOSTS,RANKS)", map,
         hosts - 1);
  };
  const std::string whole = without_blanks(map);
  std::string_view rest = whole;
  if (rest.starts_with("(vector,") && rest.ends_with(')')) rest = rest.substr(8, rest.size() - 9);
  std::vector<int> host_of_rank;
  while (!rest.empty()) {
    const bool block = rest.starts_with('(');
    const std::size_t end = std::min(rest.find(block ? ')' : ','), rest.size());
    const auto numbers = parse_ranges(rest.substr(block, end - block), max_ranks);
    require(numbers && numbers->size() == (block ? 3 : 1) && (!block || end < rest.size()));
    const auto [first, count, each] =
        block ? std::tuple(numbers->at(0), numbers->at(1), numbers->at(2))
              : std::tuple(numbers->at(0), 1, 1);
    require(first + count <= hosts &&
            std::ssize(host_of_rank) + (std::int64_t{count} * each) <= max_ranks);
    for (int host = first; host < first + count; ++host)
      host_of_rank.insert(host_of_rank.end(), each, host);
    rest.remove_prefix(std::min(end + 1, rest.size()));
    if (block && rest.starts_with(',')) rest.remove_prefix(1);
  }
  require(!host_of_rank.empty());
  return host_of_rank;
}

}  // namespace weft::weftrun
