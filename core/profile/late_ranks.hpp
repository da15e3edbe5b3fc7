#pragma once

#include "core/profile/job_profile.hpp"

namespace weft::profile {

// A rank that others wait for at a site.
struct LateRank {
  int rank = 0;
  Nanos waiting = 0;               // theirs
  std::map<int, Nanos> waiters{};  // by rank
};

// Works out whom the ranks wait for.
class LateRanks {
 public:
  explicit LateRanks(const JobProfile& job);

  // The one that causes most waiting comes first. A rank that is late only because it waits at the
  // same site, as in a ring, passes that on. Ranks that take turns at being late cancel out.
  std::vector<LateRank> at(const JobSite& site) const;

 private:
  void add_collectives(const JobProfile& job);
  void add_unfinished_collectives(const JobProfile& job);

  // By site, by the rank that waits, and by the one that it waits for.
  std::map<const JobSite*, std::map<int, std::map<int, Nanos>>> waits_;
};

}  // namespace weft::profile
