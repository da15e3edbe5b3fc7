#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace weft {

struct SourceLine {
  std::string function;  // empty if it is not known
  std::string place;     // "ring.c:12"; empty if the file has no debugging information
};

// What binutils' addr2line knows of these offsets in a program or library. Each has at least one
// entry, and several, the innermost first, where functions were inlined.
std::map<std::uint64_t, std::vector<SourceLine>> find_source_lines(
    const std::string& file, const std::set<std::uint64_t>& offsets);

}  // namespace weft
