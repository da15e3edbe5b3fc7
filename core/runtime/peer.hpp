#pragma once

#include <compare>
#include <cstdint>

namespace weft {

// This process's own number for another process. The ranks of its job come first, in rank order.
using PeerId = std::uint32_t;

// Names a process across jobs and hosts.
struct ProcessName {
  std::uint64_t job = 0;
  int rank = 0;

  auto operator<=>(const ProcessName&) const = default;
};

// Equal for processes that can share memory.
using HostId = std::uint64_t;

}  // namespace weft
