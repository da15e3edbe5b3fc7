#include "tools/weftrun/mapping.hpp"

#include <algorithm>
#include <climits>
#include <map>

#include "core/base/words.hpp"
#include "tools/weftrun/allocation.hpp"
#include "tools/weftrun/binding.hpp"
#include "tools/weftrun/rank_file.hpp"

namespace weft::weftrun {
namespace {

std::int64_t slots_of(const Hosts& hosts, const Layout& layout) {
  std::int64_t slots = 0;
  for (const Host& host : hosts)
    slots += layout.ranks_per_host > 0 ? layout.ranks_per_host : host.slots;
  return slots;
}

// The given hosts; or else Slurm's, or this one.
Hosts known_hosts(const Options& options) {
  if (!options.hosts.empty()) return options.hosts;
  return needs_other_hosts(options) ? slurm_hosts() : parse_host_list("localhost");
}

void choose_hosts(Options& options) {
  Hosts& hosts = options.hosts;
  const Layout& layout = options.layout;
  if (layout.sequential && !layout.file.empty()) hosts = read_host_file(layout.file);
  const bool chooses = options.host_order != 0 || options.max_hosts > 0;
  if (layout.skips_this_host || !options.added_hosts.empty() ||
      (chooses && needs_other_hosts(options))) {
    hosts = known_hosts(options);
  }
  add_hosts(hosts, options.added_hosts);
  if (layout.skips_this_host) {
    std::erase_if(hosts, is_this_host);
    if (hosts.empty()) fail(ErrorClass::arg, "--nolocal leaves no host to run on");
  }
  std::ranges::stable_sort(hosts, {},
                           [&](const Host& host) { return host.slots * options.host_order; });
  if (options.max_hosts > 0 && options.max_hosts < std::ssize(hosts))
    hosts.resize(options.max_hosts);
}

// The job has as many ranks as `source` has placed, unless it asks for fewer.
void keep_ranks_asked_for(Options& options, std::string_view source) {
  default_rank_counts(options);
  if (total_ranks(options) > std::ssize(options.host_of_rank))
    fail(ErrorClass::arg, "{} has no line for rank {}", source, options.host_of_rank.size());
  options.host_of_rank.resize(total_ranks(options));
}

void follow_rank_file(Options& options) {
  Layout& layout = options.layout;
  const std::vector<RankLine> lines = read_rank_file(layout.file, known_hosts(options));
  options.host_of_rank.resize(lines.size());
  keep_ranks_asked_for(options, layout.file);
  options.hosts.clear();
  layout.slots.clear();
  std::map<std::string, int> places;
  for (std::size_t rank = 0; rank < options.host_of_rank.size(); ++rank) {
    const auto [place, is_new] = places.emplace(lines[rank].host.name, options.hosts.size());
    if (is_new) options.hosts.emplace_back(lines[rank].host).slots = 0;
    ++options.hosts[place->second].slots;
    options.host_of_rank[rank] = place->second;
    layout.slots.push_back(lines[rank].slots);
  }
}

void follow_entries(Options& options) {
  if (options.hosts.empty()) fail(ErrorClass::arg, "--map-by seq needs a host file or a host list");
  std::map<int, int> hosts_by_entry;
  for (int host = 0; host < std::ssize(options.hosts); ++host) {
    for (const int entry : options.hosts[host].entries) hosts_by_entry[entry] = host;
  }
  for (const auto& [entry, host] : hosts_by_entry) options.host_of_rank.push_back(host);
  keep_ranks_asked_for(options, "the list of hosts for --map-by seq");
}

// A map that is shorter than the job repeats, as in MPICH.
void follow_rank_map(Options& options) {
  options.hosts = known_hosts(options);
  const auto map = parse_rank_map(options.rank_map, static_cast<int>(options.hosts.size()));
  options.host_of_rank = map;
  default_rank_counts(options);
  options.host_of_rank.resize(total_ranks(options));
  for (std::size_t rank = 0; rank < options.host_of_rank.size(); ++rank)
    options.host_of_rank[rank] = map[rank % map.size()];
}

// Adds one program's ranks. `taken` counts the ranks on each of the job's hosts.
void deal_ranks(Options& options, const Application& application, std::vector<int>& taken) {
  const Layout& layout = options.layout;
  std::vector<std::pair<int, int>> hosts;  // the place among the job's, and the slots
  for (const Host& host : application.hosts.empty() ? options.hosts : application.hosts) {
    if (const int index = index_of(options.hosts, host.name); index < std::ssize(options.hosts))
      hosts.emplace_back(index, layout.ranks_per_host > 0 ? layout.ranks_per_host : host.slots);
  }
  if (hosts.empty()) fail(ErrorClass::arg, "no host is left for {}", application.command.front());
  std::vector<int> shares(hosts.size());
  bool full = false;  // and so each host takes one more in turn
  for (int left = application.ranks; left > 0;) {
    const int before = left;
    for (std::size_t place = 0; place < hosts.size(); ++place) {
      const auto [host, slots] = hosts[place];
      const int room = full ? 1 : std::max(slots - taken[host], 0);
      const int more = std::min({room, left, layout.hosts_in_turn || layout.balanced ? 1 : left});
      shares[place] += more;
      taken[host] += more;
      left -= more;
    }
    full |= left == before;
  }
  const bool in_turn = layout.rank_by.empty() ? layout.hosts_in_turn : layout.rank_by == "node";
  std::multimap<int, int> by_turn;
  for (std::size_t place = 0; place < hosts.size(); ++place) {
    for (int turn = 0; turn < shares[place]; ++turn)
      by_turn.emplace(in_turn ? turn : 0, hosts[place].first);
  }
  for (const auto& [turn, host] : by_turn) options.host_of_rank.push_back(host);
}

void deal_where_launchers_cannot(Options& options) {
  if (!needs_other_hosts(options)) return;
  const Layout& layout = options.layout;
  const bool own_hosts = std::ranges::any_of(
      options.applications, [](const Application& each) { return !each.hosts.empty(); });
  if (layout.ranks_in_turn > 0) {
    if (own_hosts)
      fail(ErrorClass::arg, "with hosts for each program, use -N in place of --map-by ppr:N:LEVEL");
    return;
  }
  const bool reorders =
      !layout.rank_by.empty() && (layout.rank_by == "node") != layout.hosts_in_turn;
  if (!own_hosts && !reorders && !layout.balanced) return;
  options.hosts = known_hosts(options);
  default_rank_counts(options);
  std::vector<int> taken(options.hosts.size());
  for (const Application& application : options.applications)
    deal_ranks(options, application, taken);
}

void take_hosts_binding(Options& options) {
  const Hosts& hosts = options.hosts;
  if (hosts.empty()) return;
  const std::string& binding = hosts.front().binding;
  if (std::ranges::count(hosts, binding, &Host::binding) < std::ssize(hosts))
    fail(ErrorClass::arg, "binding= differs between the hosts, and a job has one binding");
  try {
    if (!binding.empty()) options.layout.read_binding(binding);
  } catch (const Error& error) {
    fail(ErrorClass::arg, "binding={} cannot be passed on: {}", binding, std::string(error.what()));
  }
}

// A host's share of the ranks, as large as either launcher might make it.
std::int64_t most_ranks_on(const Host& host, const Options& options, std::int64_t ranks,
                           std::int64_t slots) {
  const auto divide_up = [](std::int64_t whole, std::int64_t by) { return (whole + by - 1) / by; };
  const std::int64_t hosts = std::ssize(options.hosts);
  const Layout& layout = options.layout;
  if (!options.host_of_rank.empty())
    return std::ranges::count(options.host_of_rank, &host - options.hosts.data());
  if (layout.hosts_in_turn) return divide_up(ranks, hosts);
  const std::int64_t own = layout.ranks_per_host > 0 ? layout.ranks_per_host : host.slots;
  if (layout.ranks_per_host > 0) slots = own * hosts;
  if (ranks <= slots) return std::min(own, ranks);
  return std::max((own * (ranks / slots)) + std::min(own, ranks % slots),
                  own + divide_up(ranks - slots, hosts));
}

void check_slots(Options options) {
  const Hosts& hosts = options.hosts;
  const Layout& layout = options.layout;
  if (!layout.within_slots && std::ranges::count(hosts, 0, &Host::max_slots) == std::ssize(hosts))
    return;
  if (needs_other_hosts(options)) options.hosts = known_hosts(options);
  default_rank_counts(options);
  const int ranks = total_ranks(options);
  const std::int64_t slots =
      hosts.empty() ? std::ssize(instances_of(layout, "core", listed_cpus(layout, allowed_cpus())))
                    : slots_of(hosts, {});
  if (layout.within_slots && ranks > slots)
    fail(ErrorClass::arg, "{} ranks exceed the {} slots, with --nooversubscribe", ranks, slots);
  for (const Host& host : hosts) {
    if (host.max_slots > 0 && most_ranks_on(host, options, ranks, slots) > host.max_slots) {
      fail(ErrorClass::arg, "{} ranks may exceed max_slots={} of the host {}", ranks,
           host.max_slots, host.name);
    }
  }
}

}  // namespace

void map_to_hosts(Options& options) {
  choose_hosts(options);
  take_hosts_binding(options);
  if (options.layout.by_rank_file) {
    follow_rank_file(options);
  } else if (options.layout.sequential) {
    follow_entries(options);
  } else if (!options.rank_map.empty()) {
    follow_rank_map(options);
  } else {
    deal_where_launchers_cannot(options);
  }
  check_slots(options);
}

void default_rank_counts(Options& options) {
  const Layout& layout = options.layout;
  std::int64_t slots = slots_of(options.hosts, layout);
  if (slots == 0) slots = layout.ranks_per_host;
  if (slots == 0 && in_slurm_allocation())
    slots = parse_integer(environment("SLURM_TASKS_PER_NODE")).value_or(1);
  if (layout.ordered && !layout.cpu_list.empty() && slots == 0)
    slots = std::ssize(layout.cpu_list) / std::max(layout.cores_each, 1);
  if (layout.ranks_in_turn > 0) {
    slots = layout.ranks_in_turn *
            std::ssize(instances_of(layout, layout.map_by, listed_cpus(layout, allowed_cpus())));
  }
  if (!options.host_of_rank.empty()) slots = std::ssize(options.host_of_rank);
  for (Application& application : options.applications) {
    if (options.applications.size() > 1) slots = slots_of(application.hosts, layout);
    if (application.ranks == 0)
      application.ranks = static_cast<int>(std::clamp<std::int64_t>(slots, 1, max_ranks));
  }
}

int total_ranks(const Options& options) {
  std::int64_t ranks = 0;
  for (const Application& application : options.applications) ranks += application.ranks;
  return static_cast<int>(std::min<std::int64_t>(ranks, INT_MAX));
}

bool needs_other_hosts(const Options& options) {
  if (!options.hosts.empty())
    return !std::all_of(options.hosts.begin(), options.hosts.end(), is_this_host);
  if (!in_slurm_allocation()) return false;
  // salloc's shell stays on the login host, where there is no SLURMD_NODENAME.
  return environment("SLURM_JOB_NUM_NODES") != "1" || environment("SLURMD_NODENAME").empty();
}

}  // namespace weft::weftrun
