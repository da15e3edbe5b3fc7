#pragma once

#include <string>
#include <vector>

namespace weft {

// A program and its arguments.
using Command = std::vector<std::string>;

// One line that a shell splits into these words again.
std::string shell_line(const Command& words);

// Runs a command to its end, and returns its output and errors.
std::string output_of(const Command& command);

}  // namespace weft
