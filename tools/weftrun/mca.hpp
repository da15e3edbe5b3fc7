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

// Removes them from the environment, for a launcher that is given their effect as options.
void hide_mca_variables();

}  // namespace weft::weftrun
