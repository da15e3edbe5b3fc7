#pragma once

#include "tools/weftrun/options.hpp"

// weftrun starts ranks on this host only. Any other job goes to a cluster's own launcher.
namespace weft::weftrun {

// Throws if no installed launcher can run the job.
void check_hand_over(const Options& options);

// Becomes the first installed launcher that can run the job, with weft-exec before each program.
[[noreturn]] void hand_over(const Options& options);

}  // namespace weft::weftrun
