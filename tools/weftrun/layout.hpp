#pragma once

#include <string>
#include <string_view>

namespace weft::weftrun {

// Where the user wants the ranks. A level is one of the words that both vendors' launchers take:
// hwthread, core, l1cache, l2cache, l3cache, numa and socket.
struct Layout {
  // The values of --bind-to and --map-by, in either vendor's dialect.
  void read_binding(std::string_view value);
  void read_mapping(std::string_view value);
  // What ranks are bound to, as given or as the mapping implies; empty for the default.
  std::string binding_level() const {
    if (!bind_to.empty()) return bind_to;
    return cores_each > 0 ? "core" : map_by;
  }

  std::string bind_to;    // a level, "none", or empty for the default
  std::string map_by;     // the level whose instances take ranks in turn, or empty
  int ranks_in_turn = 0;  // for each of those, if that was given
  int cores_each = 0;
  int ranks_per_host = 0;
  bool mapped = false;  // whether a mapping is given, be it the default
  bool hosts_in_turn = false;
  bool threads_are_cores = false;
};

// The value of `option` as a number from 1 to `max_ranks`; `what` is what it counts.
int parse_amount(std::string_view option, std::string_view value, std::string_view what);

}  // namespace weft::weftrun
