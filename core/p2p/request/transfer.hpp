#pragma once

#include "datatypes/data.hpp"

namespace weft {

// The arguments of one send or receive, for calls that take two or keep them.
struct Transfer {
  int rank;
  int tag;
  Data data;
};

}  // namespace weft
