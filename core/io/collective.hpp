#pragma once

#include <memory>

#include "core/io/access.hpp"
#include "core/io/crew.hpp"
#include "core/p2p/request/request.hpp"

namespace weft::io {

// Starts this rank's part of a collective access. The request must stay until it is done.
std::unique_ptr<Request> start_collectively(Crew& crew, Access access);

}  // namespace weft::io
