#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/runtime/cpus.hpp"

namespace weft::ofi {

enum class AdapterKind : std::uint8_t { none, omni_path, slingshot, efa, verbs };

// How good a port is. The greater is the better.
struct LinkClass {
  bool infiniband = false;  // which needs no tuning of the switches to be lossless
  std::int64_t gigabits = 0;

  auto operator<=>(const LinkClass&) const = default;
};

// One device of this host's fabric, as sysfs shows it.
struct Adapter {
  std::string name;
  AdapterKind kind = AdapterKind::none;
  bool software = false;  // such as rxe or siw
  LinkClass link{};       // of its best port
  int distance = 0;       // from its NUMA node to the nearest that this process may run on
  int completions = 0;    // that one verbs queue can hold
};

// It loads no library. `sysfs` is where that is mounted.
std::vector<Adapter> find_adapters(const Cpus& cpus, const std::string& sysfs = "/sys");

}  // namespace weft::ofi
