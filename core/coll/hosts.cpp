#include "core/coll/hosts.hpp"

#include <utility>
#include <vector>

#include "core/p2p/progress/engine.hpp"
#include "core/runtime/job.hpp"

namespace weft::coll {
namespace {

// With one host, or one for each rank, there is one level only.
Spread spread_over(std::shared_ptr<const HostMap> hosts, std::size_t ranks) {
  if (hosts->count() == 1 || std::cmp_equal(hosts->count(), ranks)) return {};
  return {std::move(hosts)};
}

bool is_whole_job(const Job& job, const Team& team) {
  if (team.size() != job.placement().size) return false;
  for (int rank = 0; rank < team.size(); ++rank) {
    if (team.peer(rank) != static_cast<PeerId>(rank)) return false;
  }
  return true;
}

Spread spread_across_hosts(const Job& job, const Team& team) {
  if (team.size() <= 2) return {};
  // The job's own map is shared by the ranks of a host, and outlives every team.
  if (is_whole_job(job, team))
    return spread_over({std::shared_ptr<void>(), &job.hosts()}, team.size());
  std::vector<HostId> ids(team.size());
  for (int rank = 0; rank < team.size(); ++rank) ids[rank] = job.host_of(team.peer(rank));
  return Spread::of(ids);
}

}  // namespace

Spread Spread::of(std::span<const HostId> id_by_rank) {
  return spread_over(std::make_shared<HostMap>(HostMap::of(id_by_rank)), id_by_rank.size());
}

Spread Spread::of(const Team& team) {
  if (team.engine().config().job == nullptr) return {};
  const Job& job = *team.engine().config().job;
  for (int rank = 0; rank < team.size(); ++rank) {
    const PeerId peer = team.peer(rank);
    if (job.is_external(peer) || !job.shares_host(peer)) return spread_across_hosts(job, team);
  }
  return {nullptr, true, team.size() > 2 && team.size() > job.cores_seen_by(team.peer(0)),
          !team.engine().shares_memory()};
}

}  // namespace weft::coll
