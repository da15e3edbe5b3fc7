#include "core/base/words.hpp"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cstdlib>
#include <numeric>
#include <string>
#include <utility>

#include "datatypes/text.hpp"

namespace weft {
namespace {

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 0; i < to.size(); ++i) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(to[i]));
      const std::size_t best = std::min({diagonal + (same ? 0 : 1), row[i] + 1, row[i + 1] + 1});
      diagonal = std::exchange(row[i + 1], best);
    }
  }
  return row.back();
}

}  // namespace

std::string_view environment(std::string_view name) {
  const char* value = std::getenv(std::string(name).c_str());
  return value != nullptr ? value : "";
}

std::string_view trim(std::string_view word) {
  const auto first = word.find_first_not_of(' ');
  if (first == std::string_view::npos) return {};
  return word.substr(first, word.find_last_not_of(' ') - first + 1);
}

std::vector<std::string_view> split(std::string_view whole, char separator) {
  std::vector<std::string_view> pieces;
  for (std::size_t start = 0; !whole.empty() && start <= whole.size();) {
    pieces.push_back(whole.substr(start, whole.find(separator, start) - start));
    start += pieces.back().size() + 1;
  }
  return pieces;
}

std::vector<std::string_view> words_of(std::string_view whole) {
  constexpr std::string_view space = " \t\r\n\v\f";
  std::vector<std::string_view> words;
  for (auto start = whole.find_first_not_of(space); start != std::string_view::npos;) {
    words.push_back(whole.substr(start, whole.find_first_of(space, start) - start));
    start = whole.find_first_not_of(space, start + words.back().size());
  }
  return words;
}

std::string printable(std::string_view words) {
  const std::string quoted = text("{:?}", words);
  return quoted.size() == words.size() + 2 ? std::string(words) : quoted;
}

std::optional<std::int64_t> parse_integer(std::string_view digits) {
  std::int64_t value = 0;
  const char* end = digits.data() + digits.size();
  const auto result = std::from_chars(digits.data(), end, value);
  if (result.ec != std::errc{} || result.ptr != end) return std::nullopt;
  return value;
}

std::optional<std::string_view> nearest(std::string_view word,
                                        std::span<const std::string_view> candidates) {
  const auto distance = [word](std::string_view other) { return edit_distance(word, other); };
  const auto best = std::ranges::min_element(candidates, {}, distance);
  const std::size_t slip = std::min<std::size_t>(word.size() / 3, 2);
  if (best == candidates.end() || distance(*best) > slip) return std::nullopt;
  return *best;
}

}  // namespace weft
