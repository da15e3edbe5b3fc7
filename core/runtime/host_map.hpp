#pragma once

#include <span>

#include "core/runtime/peer.hpp"
#include "core/runtime/record_table.hpp"

namespace weft {

// Made of the kernel's boot id and the network namespace.
HostId this_host();

// Where the ranks of a job or a group run. Hosts are numbered in the order of their first ranks.
class HostMap {
 public:
  static HostMap of(std::span<const HostId> id_by_rank);

  HostMap() = default;
  // Takes a copy, or a shared mapping, of another map's `block`.
  explicit HostMap(RecordTable table);
  RecordTable::Bytes block() const { return table_.block(); }

  int count() const { return static_cast<int>(ids_.size()); }
  int host_of(int rank) const { return host_by_rank_[rank]; }
  HostId id_of(int host) const { return ids_[host]; }
  // The lowest rank of each host.
  std::span<const int> first_ranks() const { return first_ranks_; }
  // In rising order.
  std::span<const int> ranks_of(int host) const {
    return ranks_.subspan(starts_[host], starts_[host + 1] - starts_[host]);
  }
  // Whether each host's ranks follow one another.
  bool consecutive() const { return consecutive_; }

 private:
  RecordTable table_;
  std::span<const HostId> ids_;
  std::span<const int> host_by_rank_;
  std::span<const int> first_ranks_;
  std::span<const int> ranks_;   // host after host
  std::span<const int> starts_;  // of each host in `ranks_`, and their end
  bool consecutive_ = true;
};

}  // namespace weft
