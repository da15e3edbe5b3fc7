#pragma once

#include <cstdint>
#include <limits>

#include "datatypes/count.hpp"

namespace weft {

// The engine's own sentinels, which are those of the standard ABI.
inline constexpr int any_source = -1;
inline constexpr int any_tag = -2;
inline constexpr int proc_null = -3;
inline constexpr int root = -4;
inline constexpr int undefined = -32766;

inline constexpr int tag_upper_bound = std::numeric_limits<std::int32_t>::max();

// The messages that a receive or probe takes. Either field may be a wildcard.
struct Pattern {
  bool fits(int message_source, int message_tag) const {
    return (tag == message_tag || tag == any_tag) &&
           (source == message_source || source == any_source);
  }

  int source = any_source;
  int tag = any_tag;
};

// The default is MPI's empty status.
struct Status {
  int source = any_source;
  int tag = any_tag;
  Count bytes = 0;
  bool cancelled = false;
};

inline constexpr Status proc_null_status{.source = proc_null};

}  // namespace weft
