#pragma once

#include <vector>

#include "core/runtime/cpus.hpp"
#include "tools/weftrun/layout.hpp"

namespace weft::weftrun {

// The CPUs of each rank, out of those allowed. Empty if the ranks are to stay unbound.
std::vector<Cpus> plan_binding(const Layout& layout, int ranks, const Cpus& allowed);

// The allowed CPUs that the layout's list of cores leaves to the job.
Cpus listed_cpus(const Layout& layout, const Cpus& allowed);

// The allowed CPUs of each instance of a level that has any. Throws if there is none.
std::vector<Cpus> instances_of(const Layout& layout, std::string_view level, const Cpus& allowed);

// Gives each rank a run of neighbouring cores, as equal as can be. Where ranks outnumber the cores,
// it shares out their hardware threads; where they outnumber those too, it is empty.
std::vector<Cpus> share_cores(const std::vector<Cpus>& cores, int ranks);

}  // namespace weft::weftrun
