#pragma once

#include <string>
#include <vector>

namespace weft {

// Changes this process's environment so that the programs it starts load Weft in place of the MPI
// library that they were built for. `files` are those that it starts directly.
void redirect_to_weft(const std::vector<std::string>& files);

}  // namespace weft
