#include "core/coll/hosts.hpp"

#include <tsl/robin_map.h>

#include "core/p2p/progress/engine.hpp"
#include "core/runtime/job.hpp"

namespace weft::coll {
namespace {

std::unique_ptr<const Hosts> hosts_of(const Job& job, const Team& team) {
  if (team.size() <= 2) return nullptr;
  std::vector<HostId> ids(team.size());
  for (int rank = 0; rank < team.size(); ++rank) ids[rank] = job.host_of(team.peer(rank));
  return Hosts::of(ids);
}

}  // namespace

std::unique_ptr<const Hosts> Hosts::of(std::span<const std::uint64_t> id_by_rank) {
  auto hosts = std::make_unique<Hosts>();
  tsl::robin_map<std::uint64_t, int> numbers;
  for (const std::uint64_t id : id_by_rank) {
    const int rank = static_cast<int>(hosts->host_of.size());
    const auto [entry, is_new] = numbers.try_emplace(id, static_cast<int>(numbers.size()));
    const int host = entry->second;
    if (is_new) {
      hosts->leaders.push_back(rank);
      hosts->members.emplace_back();
    } else if (host != hosts->host_of.back()) {
      hosts->consecutive = false;
    }
    hosts->host_of.push_back(host);
    hosts->members[host].push_back(rank);
  }
  if (numbers.size() == 1 || numbers.size() == id_by_rank.size()) return nullptr;
  return hosts;
}

Spread Spread::of(const Team& team) {
  if (team.engine().config().job == nullptr) return {};
  const Job& job = *team.engine().config().job;
  for (int rank = 0; rank < team.size(); ++rank) {
    const PeerId peer = team.peer(rank);
    if (job.is_external(peer) || !job.shares_host(peer)) return {hosts_of(job, team)};
  }
  return {nullptr, true, team.size() > 2 && team.size() > job.cores_seen_by(team.peer(0))};
}

}  // namespace weft::coll
