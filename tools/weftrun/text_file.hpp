#pragma once

#include <string>
#include <vector>

namespace weft::weftrun {

// The lines of a file that a person has written, with any system's line ends. `what` is its kind in
// a message, with a space after it.
std::vector<std::string> read_lines(const std::string& path, const char* what);
// The same without the comments that host files and rank files may have.
std::vector<std::string> read_entries(const std::string& path, const char* what);

}  // namespace weft::weftrun
