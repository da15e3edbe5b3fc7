#include <unistd.h>

#include <catch2/catch.hpp>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>

#include "core/runtime/cpus.hpp"
#include "core/runtime/topology.hpp"
#include "tools/weftrun/binding.hpp"

namespace weft {
namespace {

// How many of eight CPUs are usable on a host that has these files.
int usable_with(const std::map<std::string, std::string>& files) {
  const auto root =
      std::filesystem::temp_directory_path() / ("weft-quota-" + std::to_string(getpid()));
  for (const auto& [name, contents] : files) {
    create_directories((root / name).parent_path());
    std::ofstream(root / name) << contents;
  }
  const int usable = within_cpu_quota(8, root);
  remove_all(root);
  return usable;
}

TEST_CASE("the tightest CPU quota of any enclosing group counts") {
  const auto unified = [](const char* top, const char* outer, const char* inner) {
    return usable_with({{"proc/self/cgroup", "0::/a/b:c\n"},
                        {"sys/fs/cgroup/cpu.max", top},
                        {"sys/fs/cgroup/a/cpu.max", outer},
                        {"sys/fs/cgroup/a/b:c/cpu.max", inner}});
  };
  CHECK(unified("", "max 100000\n", "max 100000\n") == 8);
  CHECK(unified("", "300000 100000\n", "500000 100000\n") == 3);
  CHECK(unified("", "max 100000\n", "250000 100000\n") == 2);
  CHECK(unified("10000 100000\n", "", "") == 1);
  CHECK(unified("", "", "6400000 100000\n") == 8);

  const auto version_1 = [](const char* quota) {
    return usable_with({{"proc/self/cgroup", "3:cpuset:/other\n2:cpu,cpuacct:/job\n"},
                        {"sys/fs/cgroup/cpu/job/cpu.cfs_quota_us", quota},
                        {"sys/fs/cgroup/cpu/job/cpu.cfs_period_us", "50000\n"}});
  };
  CHECK(version_1("200000\n") == 4);
  CHECK(version_1("-1\n") == 8);
  CHECK(usable_with({}) == 8);
}

TEST_CASE("CPUs are listed as the kernel lists them") {
  const Cpus cpus{0, 1, 2, 5, 1023, 1024, 8191};
  CHECK(CpuMask(cpus).cpus() == cpus);
  CHECK(describe(cpus) == "0-2,5,1023-1024,8191");
}

TEST_CASE("ranks get runs of whole cores, then hardware threads, then no binding") {
  using Shares = std::vector<Cpus>;
  const Shares cores{{0, 4}, {1, 5}, {2, 6}, {3, 7}};
  CHECK(weftrun::share_cores(cores, 2) == Shares{{0, 4, 1, 5}, {2, 6, 3, 7}});
  CHECK(weftrun::share_cores(cores, 3) == Shares{{0, 4, 1, 5}, {2, 6}, {3, 7}});
  CHECK(weftrun::share_cores(cores, 4) == cores);
  CHECK(weftrun::share_cores(cores, 6) == Shares{{0, 4}, {1}, {5}, {2, 6}, {3}, {7}});
  CHECK(weftrun::share_cores(cores, 9).empty());
  CHECK(weftrun::share_cores({}, 2).empty());
}

TEST_CASE("a process is in one instance of a level only while it is confined to it", "[hwloc]") {
  const Cpus allowed = allowed_cpus();
  REQUIRE(allowed.size() > 1);
  CHECK(hardware_level("hwloc://Machine").value().instance == 0);
  CHECK_FALSE(hardware_level("hwthread").value().instance);
  REQUIRE(CpuMask({allowed[0]}).bind());
  const HardwareLevel first = hardware_levels().back();
  REQUIRE(CpuMask({allowed[1]}).bind());
  const HardwareLevel second = hardware_level("pu").value();
  REQUIRE(CpuMask(allowed).bind());
  CHECK(first.instance.value() != second.instance.value());
  CHECK_FALSE(hardware_level("desk"));
}

}  // namespace
}  // namespace weft
