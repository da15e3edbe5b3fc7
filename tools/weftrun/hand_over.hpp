#pragma once

#include "tools/weftrun/options.hpp"

// weftrun starts ranks on this host only. Any other job goes to a cluster's own launcher.
namespace weft::weftrun {

// A lone program with no -n gets every slot of the hosts; any other gets one rank.
void default_rank_counts(Options& options);

int total_ranks(const Options& options);

// Takes the hosts' binding into the layout, and refuses a job that might exceed their max_slots.
void apply_host_fields(Options& options);

// Whether the given hosts, or else the Slurm allocation, include a host other than this.
bool needs_other_hosts(const Options& options);

// Throws if no installed launcher can run the job.
void check_hand_over(const Options& options);

// Becomes the first installed launcher that can run the job, with weft-exec before each program.
[[noreturn]] void hand_over(const Options& options);

}  // namespace weft::weftrun
