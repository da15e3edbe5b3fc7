#include "tools/weftrun/binding.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/runtime/topology.hpp"

namespace weft::weftrun {

std::vector<Cpus> share_cores(const std::vector<Cpus>& cores, int ranks) {
  const auto count = static_cast<std::size_t>(ranks);
  std::vector<Cpus> units;
  for (const Cpus& core : cores) {
    if (count <= cores.size()) {
      units.push_back(core);
    } else {
      for (const int cpu : core) units.push_back({cpu});
    }
  }
  if (count > units.size()) return {};
  std::vector<Cpus> shares(count);
  for (std::size_t unit = 0; unit < units.size(); ++unit) {
    Cpus& share = shares[unit * count / units.size()];
    share.insert(share.end(), units[unit].begin(), units[unit].end());
  }
  return shares;
}

std::vector<Cpus> instances_of(const Layout& layout, std::string_view level, const Cpus& allowed) {
  if (level == "core" && layout.threads_are_cores) level = "hwthread";
  auto found = level == "core" ? cores_within(allowed) : instances_within(level, allowed);
  if (found.empty()) {
    fail(ErrorClass::other, "found no {} to place ranks on; that needs hwloc 2 (libhwloc.so.15)",
         level);
  }
  return found;
}

std::vector<Cpus> plan_binding(const Layout& layout, int ranks, const Cpus& allowed) {
  const std::string level = layout.binding_level();
  if (level == "none") return {};
  if (level.empty()) {
    // These need no look at the hardware.
    if (ranks == 1 || static_cast<std::size_t>(ranks) > allowed.size()) return {};
    return share_cores(
        layout.threads_are_cores ? instances_within("hwthread", allowed) : cores_within(allowed),
        ranks);
  }

  // Ranks are dealt round the groups, and within its group each takes the next units.
  const std::vector<Cpus> units = instances_of(layout, level, allowed);
  const bool one_group =
      layout.map_by.empty() || (layout.map_by == level && layout.ranks_in_turn == 0);
  const std::vector<Cpus> groups =
      one_group ? std::vector<Cpus>(1, allowed) : instances_of(layout, layout.map_by, allowed);
  std::vector<std::size_t> taken(groups.size());
  std::vector<Cpus> plan(ranks);
  for (int rank = 0; rank < ranks; ++rank) {
    const std::size_t group = rank / std::max(layout.ranks_in_turn, 1) % groups.size();
    std::vector<const Cpus*> inside;
    for (const Cpus& unit : units) {
      if (std::ranges::find_first_of(unit, groups[group]) != unit.end()) inside.push_back(&unit);
    }
    for (auto left = std::min<std::size_t>(std::max(layout.cores_each, 1), inside.size()); left > 0;
         --left) {
      const Cpus& unit = *inside[taken[group]++ % inside.size()];
      plan[rank].insert(plan[rank].end(), unit.begin(), unit.end());
    }
  }
  return plan;
}

}  // namespace weft::weftrun
