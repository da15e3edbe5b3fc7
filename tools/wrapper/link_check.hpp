#pragma once

#include "tools/common/abis.hpp"
#include "tools/common/program.hpp"

namespace weft {

// Runs `file` with `command`, a link by `compiler` for `abi`, and returns its status. Throws a
// Refusal, and leaves no output, if some of what it linked was built for another ABI.
int link_and_check(const std::string& file, const Command& command, const Command& compiler,
                   const InstalledAbi& abi);

}  // namespace weft
