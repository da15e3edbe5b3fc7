#pragma once

#include "core/profile/rank_profile.hpp"

namespace weft::profile {

// All ranks' calls of one function from one source line.
struct JobSite {
  // "solver.c:41 (exchange)"
  std::string where() const;

  std::string call;
  SourceLine source;
  SiteTotals totals{};
  std::map<int, Nanos> waiting{};  // by rank
};

// The profiles of a job's ranks, or of those that could be had, side by side.
class JobProfile {
 public:
  // There is at least one. This runs addr2line.
  explicit JobProfile(std::vector<RankProfile> profiles);

  const JobSite& site_of(const RankProfile& rank, SiteId site) const;
  int job_size() const { return ranks.front().header.job_size; }

  std::vector<RankProfile> ranks;  // in rising order
  std::vector<JobSite> sites;
  SiteTotals total;
  Nanos measured = 0;

 private:
  std::map<int, std::vector<std::size_t>> places_;  // in `sites`, by rank and SiteId
};

}  // namespace weft::profile
