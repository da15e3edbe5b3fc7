// Takes the place of topology.cpp in a build without hwloc.

#include "core/runtime/topology.hpp"

namespace weft {

std::vector<HardwareLevel> hardware_levels() { return {}; }
std::optional<HardwareLevel> hardware_level(std::string_view /*name*/) { return std::nullopt; }
std::vector<int> instance_of_each(std::string_view /*name*/, const Cpus& /*cpus*/) { return {}; }
std::vector<Cpus> cores_within(const Cpus& /*allowed*/) { return {}; }
std::vector<Cpus> instances_within(std::string_view /*name*/, const Cpus& /*allowed*/) {
  return {};
}

}  // namespace weft
