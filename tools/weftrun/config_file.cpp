#include "tools/weftrun/config_file.hpp"

#include <cctype>

#include "tools/weftrun/text_file.hpp"

namespace weft::weftrun {
namespace {

bool ends_word(std::string_view rest) {
  return rest.empty() || rest[0] == '#' || std::isspace(static_cast<unsigned char>(rest[0])) != 0;
}

// If `rest` starts with a quote that is closed, moves what it encloses to `word`.
bool take_quoted(std::string_view& rest, std::string& word) {
  const char quote = rest[0];
  if (quote != '"' && quote != '\'') return false;
  std::string inside;
  for (std::size_t next = 1; next < rest.size(); ++next) {
    if (rest[next] == quote) {
      word += inside;
      rest.remove_prefix(next + 1);
      return true;
    }
    if (rest[next] == '\\' && rest.substr(next + 1).starts_with(quote)) ++next;
    inside += rest[next];
  }
  return false;
}

// Both vendors end a line at any '#', and Open MPI also at "//". Here that has to stand alone or
// first, so that a URL is safe.
void add_line(std::string_view rest, const std::string& where, std::vector<Command>& segments) {
  segments.emplace_back();
  for (bool first = true; !rest.empty() && rest[0] != '#';) {
    if (ends_word(rest)) {
      rest.remove_prefix(1);
      continue;
    }
    if (rest.starts_with("//") && (first || ends_word(rest.substr(2)))) break;
    first = false;
    if (rest[0] == ':' && ends_word(rest.substr(1))) {
      segments.emplace_back();
      rest.remove_prefix(1);
      continue;
    }
    std::string word;
    while (!ends_word(rest)) {
      if (take_quoted(rest, word)) continue;
      // A lone apostrophe inside a word is a letter.
      if (rest[0] == '"' || (rest[0] == '\'' && word.empty()))
        fail(ErrorClass::arg, "{}: the quote {} is not closed", where, rest[0]);
      word += rest[0];
      rest.remove_prefix(1);
    }
    segments.back().push_back(std::move(word));
  }
  if (segments.back().empty()) segments.pop_back();  // MPICH's lines may end in ':'
}

}  // namespace

std::vector<Command> read_config_file(const std::string& path) {
  std::vector<Command> segments;
  int number = 0;
  for (const std::string& line : read_lines(path, ""))
    add_line(line, text("{}, line {}", path, ++number), segments);
  return segments;
}

}  // namespace weft::weftrun
