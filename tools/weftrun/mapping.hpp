#pragma once

#include "tools/weftrun/options.hpp"

// Which hosts a job runs on, and how many ranks it has.
namespace weft::weftrun {

// Settles the hosts. Where a launcher's own rules would not do, also settles the host of each rank.
// Throws if the ranks do not fit.
void map_to_hosts(Options& options);

// A lone program with no -n gets every slot of the hosts; any other gets one rank, or the slots of
// its own hosts.
void default_rank_counts(Options& options);

int total_ranks(const Options& options);

// Whether the given hosts, or else the Slurm allocation, include a host other than this.
bool needs_other_hosts(const Options& options);

}  // namespace weft::weftrun
