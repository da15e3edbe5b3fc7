#include "core/watch/source_lines.hpp"

#include "core/base/command.hpp"
#include "core/base/words.hpp"
#include "datatypes/text.hpp"

namespace weft {

std::map<std::uint64_t, std::vector<SourceLine>> find_source_lines(
    const std::string& file, const std::set<std::uint64_t>& offsets) {
  Command command{"timeout",   "5",          "addr2line", "--addresses", "--functions",
                  "--inlines", "--demangle", "--exe",     file};
  for (const std::uint64_t offset : offsets) command.push_back(text("{:#x}", offset));
  const std::string output = output_of(command);
  auto lines = split(output, '\n');
  std::erase_if(lines, [](std::string_view line) { return line.starts_with("addr2line:"); });

  // After each address come two lines for each function.
  std::map<std::uint64_t, std::vector<SourceLine>> found;
  std::size_t next = 0;
  for (const std::uint64_t offset : offsets) {
    std::vector<SourceLine>& entries = found[offset];
    for (++next; next + 1 < lines.size() && !lines[next].starts_with("0x"); next += 2) {
      const std::string_view place = lines[next + 1].substr(0, lines[next + 1].find(" (disc"));
      const bool has_line = parse_integer(place.substr(place.rfind(':') + 1)).value_or(0) > 0;
      entries.push_back({std::string(lines[next] == "??" ? "" : lines[next]),
                         std::string(has_line ? place : "")});
    }
    if (entries.empty()) entries.emplace_back();
  }
  return found;
}

}  // namespace weft
