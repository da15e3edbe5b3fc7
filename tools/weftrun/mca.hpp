#pragma once

#include <functional>

#include "tools/weftrun/options.hpp"

// Open MPI's parameters that say where ranks run or what they see. The others tune that library,
// and have no effect.
namespace weft::weftrun {

// Applies those of the command line and then those of the environment, each where nothing before it
// has spoken. One from the command line that cannot be honoured is refused. An inherited one is
// reported and removed, also if `try_out` throws for the options that it leads to.
void apply_mca_parameters(Options& options, const std::function<void(const Options&)>& try_out);

// Before a hand-over. Removes them from the environment, since the launcher is given their effect
// as options, and sets those of the command line that tell Open MPI's how to reach other hosts.
void hand_on_mca_parameters(const Options& options);

}  // namespace weft::weftrun
