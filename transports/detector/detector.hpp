#pragma once

#include <memory>

#include "core/runtime/job.hpp"
#include "core/transport/failure_detector.hpp"

namespace weft {

// A detector that asks kernels and not processes, so it takes no rank that computes or is stopped
// for dead, and needs nothing from the launcher or the job's transports.
//
// A rank holds an idle connection to each other rank of its host, and over TCP to a few partners on
// other hosts. One that ends, or whose host stops answering, shows a death. A thread sleeps on
// them, and passes each piece of news on to the others.
//
// It publishes its addresses in the modex, so it is made before the job's exchange.
std::unique_ptr<FailureDetector> make_failure_detector(Job& job);

}  // namespace weft
