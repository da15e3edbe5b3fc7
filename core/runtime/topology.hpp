#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "core/runtime/cpus.hpp"

// What hwloc knows of this host. The library is opened on the first call; where it is not
// installed, the host has no levels and no cores.
namespace weft {

// One kind of hardware, and this process's place in it.
struct HardwareLevel {
  std::string_view name;  // hwloc's: "Package", "NUMANode", "L3Cache", "Core", ...
  bool present = false;   // whether this host has any
  // Numbers, within the host, the one instance that holds every CPU this process may run on.
  // Empty if the process is not confined to one.
  std::optional<int> instance;
};

// From "Machine" down to "PU", with the same names in the same order in every process. The
// instances follow the binding that the process has at the time of the call.
std::vector<HardwareLevel> hardware_levels();

// The level that users call `name`: in any case, with or without "hwloc://", or by a vendor's word
// such as "socket" or "hwthread". Empty if there is no such level.
std::optional<HardwareLevel> hardware_level(std::string_view name);

// Numbers the instance of a level that holds each of `cpus`. Empty if the host has no such level.
std::vector<int> instance_of_each(std::string_view name, const Cpus& cpus);

// The `allowed` CPUs of each core that has any, with neighbouring cores side by side. For a
// launcher: it reads as little as it can, and changes the environment while it runs.
std::vector<Cpus> cores_within(const Cpus& allowed);
// The same for any level, named as for `hardware_level`.
std::vector<Cpus> instances_within(std::string_view name, const Cpus& allowed);

}  // namespace weft
