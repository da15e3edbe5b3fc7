#pragma once

#include <memory>

#include "core/io/access.hpp"
#include "core/io/file_group.hpp"
#include "core/p2p/request/request.hpp"

namespace weft::io {

// Starts this rank's part of a collective access. The request must stay until it is done.
std::unique_ptr<Request> start_collectively(FileGroup& file_group, Access access);

}  // namespace weft::io
