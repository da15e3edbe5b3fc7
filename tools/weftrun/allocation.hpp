#pragma once

#include "tools/weftrun/hosts.hpp"

// The hosts that a batch system has given to the script that runs weftrun. A task or a rank has
// been placed already, and has no allocation to fill.
namespace weft::weftrun {

bool in_slurm_allocation();

// Those of a PBS, LSF or Grid Engine job; none outside one. Slurm's own launcher knows its hosts.
Hosts allocated_hosts();

// The hosts of the Slurm allocation, for a job that weftrun itself has to map. Runs scontrol.
Hosts slurm_hosts();

// The number for each host in one of Slurm's variables, such as "2(x3),1".
std::vector<int> slurm_counts(const char* variable);

}  // namespace weft::weftrun
