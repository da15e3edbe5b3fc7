#include "core/runtime/topology.hpp"

#include <hwloc.h>
#include <strings.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "core/base/error.hpp"
#include "core/base/immortal.hpp"
#include "core/base/shared_library.hpp"

namespace weft {
namespace {

struct LevelNames {
  hwloc_obj_type_t type;
  const char* name;
  const char* vendor_word;
};

constexpr LevelNames level_names[] = {
    {HWLOC_OBJ_MACHINE, "Machine", "host"},
    {HWLOC_OBJ_PACKAGE, "Package", "socket"},
    {HWLOC_OBJ_DIE, "Die", "die"},
    {HWLOC_OBJ_NUMANODE, "NUMANode", "numa"},
    {HWLOC_OBJ_L3CACHE, "L3Cache", "l3ucache"},
    {HWLOC_OBJ_L2CACHE, "L2Cache", "l2ucache"},
    {HWLOC_OBJ_L1CACHE, "L1Cache", "l1dcache"},
    {HWLOC_OBJ_CORE, "Core", "core"},
    {HWLOC_OBJ_PU, "PU", "hwthread"},
};

// Discovers the host once. It is never destroyed.
class Topology {
 public:
  enum class Detail : bool { cores, all };

  explicit Topology(Detail detail) {
    if (!hwloc_) return;
    if (WEFT_IMPORT(hwloc_, hwloc_topology_init)(&topology_) < 0) fail_system("start hwloc");
    if (detail == Detail::cores) {
      WEFT_IMPORT(hwloc_, hwloc_topology_set_all_types_filter)
      (topology_, HWLOC_TYPE_FILTER_KEEP_NONE);
      WEFT_IMPORT(hwloc_, hwloc_topology_set_type_filter)
      (topology_, HWLOC_OBJ_CORE, HWLOC_TYPE_FILTER_KEEP_ALL);
    }
    // With what is disallowed included, processes in different cpusets number instances alike.
    constexpr auto flags =
        HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED | HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING;
    WEFT_IMPORT(hwloc_, hwloc_topology_set_flags)(topology_, flags);
    if (WEFT_IMPORT(hwloc_, hwloc_topology_load)(topology_) < 0) {
      fail_system("discover the hardware with hwloc");
    }
  }

  // Which of `cpus` lie in each instance of a type.
  std::vector<Cpus> instances(hwloc_obj_type_t type, const Cpus& cpus) const {
    if (!hwloc_) return {};
    const int depth = WEFT_IMPORT(hwloc_, hwloc_get_type_depth)(topology_, type);
    const auto holds = WEFT_IMPORT(hwloc_, hwloc_bitmap_isset);
    std::vector<Cpus> result;
    for (auto* object = WEFT_IMPORT(hwloc_, hwloc_get_obj_by_depth)(topology_, depth, 0);
         object != nullptr; object = object->next_cousin) {
      std::copy_if(cpus.begin(), cpus.end(), std::back_inserter(result.emplace_back()),
                   [&](int cpu) { return holds(object->cpuset, cpu) != 0; });
    }
    return result;
  }

 private:
  SharedLibrary hwloc_{"libhwloc.so.15"};
  hwloc_topology_t topology_ = nullptr;
};

// Sets an environment variable for a scope.
class TemporaryVariable {
 public:
  TemporaryVariable(const char* name, const char* value) : name_(name) {
    if (const char* old = std::getenv(name)) old_ = old;
    setenv(name, value, 1);
  }
  TemporaryVariable(const TemporaryVariable&) = delete;
  TemporaryVariable& operator=(const TemporaryVariable&) = delete;
  ~TemporaryVariable() { old_ ? setenv(name_, old_->c_str(), 1) : unsetenv(name_); }

 private:
  const char* name_;
  std::optional<std::string> old_;
};

const Topology& whole_topology() {
  static Immortal<Topology> topology(Topology::Detail::all);
  return *topology;
}

const LevelNames* level_called(std::string_view name) {
  constexpr std::string_view scheme = "hwloc://";
  const std::string word(name.starts_with(scheme) ? name.substr(scheme.size()) : name);
  for (const LevelNames& names : level_names) {
    for (const char* known : {names.name, names.vendor_word}) {
      if (strcasecmp(word.c_str(), known) == 0) return &names;
    }
  }
  return nullptr;
}

HardwareLevel locate(const LevelNames& names) {
  const Cpus allowed = allowed_cpus();
  const std::vector<Cpus> instances = whole_topology().instances(names.type, allowed);
  HardwareLevel level{names.name, !instances.empty(), std::nullopt};
  const auto found = std::find(instances.begin(), instances.end(), allowed);
  if (found != instances.end()) level.instance = static_cast<int>(found - instances.begin());
  return level;
}

}  // namespace

std::vector<HardwareLevel> hardware_levels() {
  std::vector<HardwareLevel> levels;
  for (const LevelNames& names : level_names) levels.push_back(locate(names));
  return levels;
}

std::optional<HardwareLevel> hardware_level(std::string_view name) {
  const LevelNames* names = level_called(name);
  return names != nullptr ? std::optional(locate(*names)) : std::nullopt;
}

std::vector<int> instance_of_each(std::string_view name, const Cpus& cpus) {
  const LevelNames* names = level_called(name);
  if (names == nullptr) return {};
  const std::vector<Cpus> instances = whole_topology().instances(names->type, cpus);
  if (instances.empty()) return {};
  std::vector<int> numbers;
  for (const int cpu : cpus) {
    const auto holds = [&](const Cpus& each) { return std::ranges::count(each, cpu) > 0; };
    numbers.push_back(static_cast<int>(std::ranges::find_if(instances, holds) - instances.begin()));
  }
  return numbers;
}

std::vector<Cpus> instances_within(std::string_view name, const Cpus& allowed) {
  const TemporaryVariable no_plugins("HWLOC_PLUGINS_PATH", "");
  const LevelNames* names = level_called(name);
  if (names == nullptr) return {};
  std::vector<Cpus> instances = whole_topology().instances(names->type, allowed);
  std::erase(instances, Cpus{});
  return instances;
}

std::vector<Cpus> cores_within(const Cpus& allowed) {
  // hwloc's plugins, which find devices, take longer to load than a whole job takes to start.
  const TemporaryVariable no_plugins("HWLOC_PLUGINS_PATH", "");
  static Immortal<Topology> topology(Topology::Detail::cores);
  std::vector<Cpus> cores = topology->instances(HWLOC_OBJ_CORE, allowed);
  std::erase(cores, Cpus{});
  return cores;
}

}  // namespace weft
