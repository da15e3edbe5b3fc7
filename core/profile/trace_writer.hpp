#pragma once

#include "core/profile/job_profile.hpp"

namespace weft::profile {

// Throws unless the file can be written. It leaves an earlier trace as it is.
void check_trace_file(const std::string& path);

// Writes the Trace Event Format's JSON, which docs/profiling.md describes. Returns the sentences
// that say what the trace lacks.
std::vector<std::string> write_trace(const JobProfile& job, const std::vector<std::string>& summary,
                                     const std::string& path);

}  // namespace weft::profile
