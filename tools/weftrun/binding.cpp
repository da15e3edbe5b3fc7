#include "tools/weftrun/binding.hpp"

#include <algorithm>
#include <map>

#include "core/base/error.hpp"
#include "core/runtime/topology.hpp"
#include "tools/weftrun/cpu_lists.hpp"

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

namespace {

void add_cpus(Cpus& to, const Cpus& more) { to.insert(to.end(), more.begin(), more.end()); }

// Those with these numbers, or all for none.
std::vector<Cpus> pick(const std::vector<Cpus>& units, const std::vector<int>& numbers,
                       std::string_view what) {
  if (numbers.empty()) return units;
  std::vector<Cpus> picked;
  for (const int number : numbers) {
    if (number >= std::ssize(units)) {
      fail(ErrorClass::arg, "there is no {} {}: the job may use {}, numbered from 0", what, number,
           units.size());
    }
    picked.push_back(units[number]);
  }
  return picked;
}

Cpus by_kernel_numbers(std::string_view list, const Cpus& allowed) {
  const auto cpus = parse_ranges(list, CpuMask::max_cpus);
  if (!cpus) fail(ErrorClass::arg, "{} is not a list of the kernel's CPUs", list);
  for (const int cpu : *cpus) {
    if (!std::ranges::binary_search(allowed, cpu))
      fail(ErrorClass::arg, "CPU {} is not one that the job may use: {}", cpu, describe(allowed));
  }
  return *cpus;
}

Cpus cpus_of_slots(const Layout& layout, const std::string& slots, const Cpus& allowed) {
  if (slots.empty()) return allowed;
  if (!layout.by_rank_file) return by_kernel_numbers(slots, allowed);
  Cpus cpus;
  if (layout.physical_slots) {
    const Cpus named = by_kernel_numbers(slots, allowed);
    for (const Cpus& core : instances_of(layout, "core", allowed)) {
      if (std::ranges::find_first_of(core, named) != core.end()) add_cpus(cpus, core);
    }
    return cpus;
  }
  const auto ranges = parse_slots(slots).value();
  for (const SlotRange& range : ranges) {
    const auto sockets =
        range.by_socket ? pick(instances_of(layout, "socket", allowed), range.sockets, "socket")
                        : std::vector<Cpus>(1, allowed);
    for (const Cpus& socket : sockets) {
      for (const Cpus& core : pick(instances_of(layout, "core", socket), range.cores, "core")) {
        std::vector<Cpus> threads;
        for (const int cpu : core) threads.push_back({cpu});
        for (const Cpus& thread : pick(threads, range.threads, "hwthread")) add_cpus(cpus, thread);
      }
    }
  }
  return cpus;
}

std::vector<Cpus> bind_to_level(const Layout& layout, const std::string& level, int ranks,
                                const Cpus& allowed) {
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
      add_cpus(plan[rank], *inside[taken[group]++ % inside.size()]);
    }
  }
  return plan;
}

// Keeps the places, and hands them to the ranks in another order.
void renumber(std::vector<Cpus>& plan, const Layout& layout, const Cpus& allowed) {
  const std::string& order = layout.rank_by;
  const std::string& level = order == "fill" || order == "span" ? layout.map_by : order;
  if (level.empty() || level == "slot" || level == "node") return;
  const std::vector<Cpus> instances = instances_of(layout, level, allowed);
  std::vector<int> turns(instances.size() + 1);
  std::multimap<std::pair<int, std::ptrdiff_t>, Cpus> places;
  for (Cpus& cpus : plan) {
    const auto holds = [&](const Cpus& each) { return std::ranges::count(each, cpus.at(0)) > 0; };
    const std::ptrdiff_t instance = std::ranges::find_if(instances, holds) - instances.begin();
    places.emplace(std::pair(order == "fill" ? 0 : turns[instance]++, instance), std::move(cpus));
  }
  plan.clear();
  for (auto& [key, cpus] : places) plan.push_back(std::move(cpus));
}

std::vector<Cpus> bind_within(const Layout& layout, int ranks, const Cpus& allowed) {
  const std::string level = layout.binding_level();
  if (level == "none") return {};
  if (level.empty()) {
    // These need no look at the hardware.
    if (ranks == 1 || static_cast<std::size_t>(ranks) > allowed.size()) return {};
    return share_cores(
        layout.threads_are_cores ? instances_within("hwthread", allowed) : cores_within(allowed),
        ranks);
  }
  if (level != "rr") return bind_to_level(layout, level, ranks, allowed);
  std::vector<Cpus> plan(ranks);
  for (int rank = 0; rank < ranks; ++rank) plan[rank] = {allowed[rank % allowed.size()]};
  return plan;
}

}  // namespace

Cpus listed_cpus(const Layout& layout, const Cpus& allowed) {
  if (layout.cpu_list.empty()) return allowed;
  Cpus cpus;
  for (const Cpus& core : pick(instances_of(layout, "core", allowed), layout.cpu_list, "core"))
    add_cpus(cpus, core);
  return CpuMask(cpus).cpus();
}

std::vector<Cpus> plan_binding(const Layout& layout, int ranks, const Cpus& allowed) {
  std::vector<Cpus> plan;
  if (!layout.slots.empty()) {
    for (int rank = 0; rank < ranks; ++rank)
      plan.push_back(cpus_of_slots(layout, layout.slots[rank % layout.slots.size()], allowed));
    return plan;
  }
  if (layout.ordered) {
    const auto cores = pick(instances_of(layout, "core", allowed), layout.cpu_list, "core");
    const auto each = std::clamp<std::size_t>(layout.cores_each, 1, cores.size());
    plan.resize(ranks);
    for (std::size_t next = 0; next < plan.size() * each; ++next)
      add_cpus(plan[next / each], cores[next % cores.size()]);
    return plan;
  }
  const Cpus usable = listed_cpus(layout, allowed);
  // As in Open MPI, a list with no binding is shared by all the ranks.
  const bool shared = !layout.cpu_list.empty() && layout.binding_level().empty();
  if (!shared) plan = bind_within(layout, ranks, usable);
  if (!plan.empty()) renumber(plan, layout, usable);
  if (plan.empty() && !layout.cpu_list.empty()) plan.assign(ranks, usable);
  return plan;
}

}  // namespace weft::weftrun
