#pragma once

#include <memory>

#include "core/runtime/job.hpp"
#include "core/transport/transport.hpp"

namespace weft {

// Reaches the job's ranks on this host. Starting it is collective over them.
std::unique_ptr<Transport> make_shm_transport(Job& job);

}  // namespace weft
