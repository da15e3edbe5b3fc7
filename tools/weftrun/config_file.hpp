#pragma once

#include <string>
#include <vector>

#include "tools/common/program.hpp"

namespace weft::weftrun {

// The options and program on each line of the file, or between the colons of a line.
std::vector<Command> read_config_file(const std::string& path);

}  // namespace weft::weftrun
