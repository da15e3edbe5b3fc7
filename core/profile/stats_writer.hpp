#pragma once

#include "core/profile/job_profile.hpp"

namespace weft::profile {

struct Stats {
  std::vector<std::string> table;      // the heaviest call sites
  std::vector<std::string> sentences;  // where the time went
};

Stats write_stats(const JobProfile& job);

}  // namespace weft::profile
