#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "core/runtime/host_map.hpp"
#include "core/runtime/launchers/host_group.hpp"
#include "core/runtime/launchers/leader_tree.hpp"
#include "core/runtime/launchers/store.hpp"

namespace weft {

// The exchange of records under a cluster's launcher, which serves a host's ranks one request at a
// time. A rank asks it for one value and three fences, and a host's leader for one value more. The
// records go to the leaders, up and down their tree, and into one table for each host.
// If the leaders cannot connect, the ranks put their records in the store, and the leaders get
// them.
class HostExchange {
 public:
  struct Rank {
    int rank = 0;
    int job_size = 1;
    HostId host = 0;
    int lifeline = -1;
  };

  // All but the accessors are collective over the job, and this comes first.
  HostExchange(Store& store, const Rank& self, const MakeLeaderTree& make_tree);

  std::uint64_t job() const { return charter_.job; }
  // Known to the job's ranks, and never sent over Weft's own connections.
  const Secret& key() const { return charter_.key; }

  HostMap locate_ranks();
  RecordTable exchange(RecordTable::Bytes record, const Meanwhile& meanwhile);

 private:
  // What rank 0 draws. The store's own name will not do for the job's: Slurm's is as short as
  // "1.0".
  struct Charter {
    std::uint64_t job = 0;
    Secret key;
    LocalAddress meeting_place = 0;
  };

  void meet();
  bool connect_leaders(const MakeLeaderTree& make_tree);
  void fence(const StartupWait& wait);
  // These give the leader a table's block with every rank's record.
  std::vector<std::byte> collect(RecordTable::Bytes record, const StartupWait& wait);
  std::vector<std::byte> collect_from_store(RecordTable::Bytes record, const StartupWait& wait);
  RecordTable share(RecordTable::Bytes block, const StartupWait& wait);

  Store& store_;
  Rank self_;
  Charter charter_;
  std::optional<HostGroup> group_;
  int leader_ = 0;
  std::unique_ptr<LeaderTree> tree_;
  bool through_store_ = false;
  int rounds_ = 0;
};

}  // namespace weft
