#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weft::weftrun {

// Where the user wants the ranks. A level is one of the words that both vendors' launchers take:
// hwthread, core, l1cache, l2cache, l3cache, numa and socket.
struct Layout {
  // The values of --bind-to, --map-by, --rank-by and --cpu-list, in either vendor's dialect.
  void read_binding(std::string_view value);
  void read_mapping(std::string_view value);
  void read_ranking(std::string_view value);
  void read_cpu_list(std::string_view value);
  void use_rank_file(std::string_view path) {
    mapped = by_rank_file = true;
    file = path;
  }
  // What ranks are bound to, as given or as the mapping implies; empty for the default.
  std::string binding_level() const {
    if (!bind_to.empty()) return bind_to;
    return cores_each > 0 ? "core" : map_by;
  }

  // Within a host.
  std::string bind_to;    // a level, "none", "rr", "user", or empty for the default
  std::string map_by;     // the level whose instances take ranks in turn, or empty
  std::string rank_by;    // a level, "slot", "node", "fill", "span", or empty
  int ranks_in_turn = 0;  // for each instance of `map_by`, if that was given
  int cores_each = 0;
  bool threads_are_cores = false;
  std::vector<int> cpu_list;       // the cores that the job may use, or empty for all
  bool ordered = false;            // each rank takes the next of `cpu_list`
  std::vector<std::string> slots;  // of each rank: a rank file's, or the CPUs of a "user" binding
  bool physical_slots = false;     // a rank file has the kernel's numbers

  // Among the hosts.
  int ranks_per_host = 0;
  bool mapped = false;  // whether a mapping is given, be it the default
  bool hosts_in_turn = false;
  bool balanced = false;    // hosts take equal runs of ranks
  bool sequential = false;  // each entry of the hosts is one rank
  bool by_rank_file = false;
  std::string file;  // for either of those
  bool skips_this_host = false;
  bool within_slots = false;
};

// The value of `option` as a number from 1 to `max_ranks`; `what` is what it counts.
int parse_amount(std::string_view option, std::string_view value, std::string_view what);

// The one of the blank-separated `keywords` that `word` is or alone begins, in any case, as Open
// MPI allows. Empty if there is none.
std::string_view match_keyword(std::string_view word, std::string_view keywords);

}  // namespace weft::weftrun
