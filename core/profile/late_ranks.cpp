#include "core/profile/late_ranks.hpp"

#include <algorithm>
#include <set>

namespace weft::profile {
namespace {

// The ranks that have summed the same collective operations, each by its mean time of entry.
using EntryOrder = std::multimap<Nanos, int>;

// A group, a count and the operations; or, where ranks share the operations out among their sites
// in different ways, the call's name in their place.
using OperationSet = std::tuple<GroupKey, std::int64_t, std::uint64_t, std::string_view>;

Nanos mean_time(const RankProfile& rank, double sum, std::int64_t count) {
  return rank.aligned(static_cast<Nanos>(sum / static_cast<double>(count)));
}

// What a site's waiting can be judged by.
std::map<OperationSet, ArrivalSums> samples_of(
    const Arrivals& site, const RankProfile& rank,
    const std::map<std::pair<GroupKey, std::string_view>, ArrivalSums>& by_call) {
  std::map<OperationSet, ArrivalSums> samples;
  for (const ArrivalSums& sums : site.sums) {
    if (sums.count > 0) samples[{site.group, sums.count, sums.operations, {}}] = sums;
  }
  const std::string_view call = rank.sites[site.site].call;
  const ArrivalSums& all = by_call.at({site.group, call});
  samples[{site.group, all.count, 0, call}] = all;
  return samples;
}

// Of ranks that come at about the same time, some may only have waited for another on the way. The
// cause is then the one that waits least in the whole job.
int cause_among_last(const EntryOrder& order, EntryOrder::const_iterator last, Nanos margin,
                     const std::map<int, Nanos>& waiting) {
  constexpr int most_compared = 64;
  int cause = last->second;
  const Nanos earliest = last->first - margin;
  for (int count = 0; count < most_compared && last != order.begin(); ++count) {
    if ((--last)->first < earliest) break;
    if (waiting.at(last->second) < waiting.at(cause)) cause = last->second;
  }
  return cause;
}

auto sum_by_call(const RankProfile& rank) {
  std::map<std::pair<GroupKey, std::string_view>, ArrivalSums> by_call;
  for (const Arrivals& site : rank.arrivals) {
    ArrivalSums& all = by_call[{site.group, rank.sites[site.site].call}];
    all.count += site.sums[0].count;
    all.entered += site.sums[0].entered;
    all.left += site.sums[0].left;
    all.waiting += site.sums[0].waiting;
  }
  return by_call;
}

}  // namespace

LateRanks::LateRanks(const JobProfile& job) {
  for (const RankProfile& rank : job.ranks) {
    for (const auto& [site, peer, waiting] : rank.waits)
      waits_[&job.site_of(rank, site)][rank.header.rank][peer] += waiting;
  }
  add_collectives(job);
  add_unfinished_collectives(job);
}

void LateRanks::add_collectives(const JobProfile& job) {
  std::map<OperationSet, EntryOrder> orders;
  std::map<int, Nanos> all_waiting;
  for (const RankProfile& rank : job.ranks) {
    all_waiting[rank.header.rank] = rank.total().waiting;
    const auto by_call = sum_by_call(rank);
    std::map<OperationSet, ArrivalSums> all;
    for (const Arrivals& site : rank.arrivals) all.merge(samples_of(site, rank, by_call));
    for (const auto& [set, sums] : all)
      orders[set].emplace(mean_time(rank, sums.entered, sums.count), rank.header.rank);
  }

  for (const RankProfile& rank : job.ranks) {
    const auto by_call = sum_by_call(rank);
    for (const Arrivals& site : rank.arrivals) {
      const auto samples = samples_of(site, rank, by_call);
      const auto& [set, sums] = *std::ranges::max_element(samples, {}, [&](const auto& sample) {
        const bool is_of_site = std::get<std::string_view>(sample.first).empty();
        return std::tuple(orders[sample.first].size(), is_of_site, sample.second.count);
      });
      if (sums.waiting <= 0) continue;
      // Nobody waits for a rank that comes after it has left, as may happen in a broadcast.
      const EntryOrder& order = orders[set];
      const auto after = order.upper_bound(mean_time(rank, sums.left, sums.count));
      if (after == order.begin()) continue;
      const Nanos lead = std::prev(after)->first - mean_time(rank, sums.entered, sums.count);
      if (lead <= 0) continue;
      const int last = cause_among_last(order, std::prev(after), lead / 10, all_waiting);
      const double share = std::min(in_seconds(lead * sums.count) / in_seconds(sums.waiting), 1.0);
      waits_[&job.site_of(rank, site.site)][rank.header.rank][last] +=
          static_cast<Nanos>(share * static_cast<double>(site.sums[0].waiting));
    }
  }
}

void LateRanks::add_unfinished_collectives(const JobProfile& job) {
  std::map<GroupKey, std::pair<std::int64_t, int>> hindmost;
  for (const RankProfile& rank : job.ranks) {
    for (const auto& [group, entered] : rank.groups) {
      const std::pair own(entered, rank.header.rank);
      auto& known = hindmost.try_emplace(group, own).first->second;
      known = std::min(known, own);
    }
  }
  for (const RankProfile& rank : job.ranks) {
    for (const auto& [group, number, waiting, site] : rank.unfinished) {
      if (const auto [entered, late] = hindmost.at(group); entered < number)
        waits_[&job.site_of(rank, static_cast<SiteId>(site))][rank.header.rank][late] += waiting;
    }
  }
}

std::vector<LateRank> LateRanks::at(const JobSite& site) const {
  const auto found = waits_.find(&site);
  if (found == waits_.end()) return {};
  // For each rank that waits: the one that it waits for most, and all its waiting for any.
  std::map<int, std::pair<int, Nanos>> onward;
  for (const auto& [waiter, peers] : found->second) {
    auto& [most, all] = onward[waiter];
    most = std::ranges::max_element(peers, {}, [](const auto& peer) { return peer.second; })->first;
    for (const auto& [peer, waiting] : peers) all += waiting;
  }

  std::map<int, LateRank> late;
  for (const auto& [waiter, peers] : found->second) {
    for (auto [first, waiting] : peers) {
      std::set<int> visited{waiter};
      for (int rank = first; waiting > 0 && visited.insert(rank).second;) {
        const auto [next, own] = onward.contains(rank) ? onward[rank] : std::pair(0, Nanos{0});
        if (waiting > own) {
          LateRank& cause = late.try_emplace(rank, LateRank{rank}).first->second;
          cause.waiting += waiting - own;
          cause.waiters[waiter] += waiting - own;
          waiting = own;
        }
        rank = next;
      }
    }
  }
  std::vector<LateRank> sorted;
  for (auto& [rank, cause] : late) sorted.push_back(std::move(cause));
  std::ranges::stable_sort(sorted, std::greater(), &LateRank::waiting);
  return sorted;
}

}  // namespace weft::profile
