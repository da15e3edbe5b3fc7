#pragma once

#include <string>
#include <vector>

#include "core/runtime/launchers/stack_frame.hpp"

namespace weft::weftrun {

// The MPI call that a failed rank was in, and its frames with their source lines. The reason is
// empty if it has crashed.
std::vector<std::string> describe_backtrace(int rank, std::vector<StackFrame> frames,
                                            std::string_view abort_reason);

}  // namespace weft::weftrun
