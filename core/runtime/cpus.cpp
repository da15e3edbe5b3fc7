#include "core/runtime/cpus.hpp"

#include <algorithm>
#include <cstdint>
#include <string_view>

#include "core/base/files.hpp"
#include "core/base/words.hpp"
#include "datatypes/text.hpp"

namespace weft {
namespace {

// The quota and its period, as the words of the two versions' files.
std::string read_quota(const std::string& group, bool unified) {
  if (unified) return read_file(group + "/cpu.max").value_or("");
  return read_file(group + "/cpu.cfs_quota_us").value_or("") +
         read_file(group + "/cpu.cfs_period_us").value_or("");
}

std::int64_t within_group_quota(std::int64_t cpus, const std::string& group, bool unified) {
  const std::string contents = read_quota(group, unified);
  const auto numbers = words_of(contents);
  if (numbers.size() != 2) return cpus;
  const std::int64_t quota = parse_integer(numbers[0]).value_or(0);
  const std::int64_t period = parse_integer(numbers[1]).value_or(0);
  if (quota <= 0 || period <= 0) return cpus;
  return std::clamp<std::int64_t>(quota / period, 1, cpus);
}

}  // namespace

CpuMask::CpuMask(const Cpus& cpus) {
  for (const int cpu : cpus) CPU_SET_S(cpu, sizeof sets_, sets_.data());
}

CpuMask CpuMask::of_process(pid_t process) {
  CpuMask mask;
  sched_getaffinity(process, sizeof mask.sets_, mask.sets_.data());
  return mask;
}

Cpus CpuMask::cpus() const {
  const std::size_t count = CPU_COUNT_S(sizeof sets_, sets_.data());
  Cpus result;
  for (int cpu = 0; result.size() < count; ++cpu) {
    if (CPU_ISSET_S(cpu, sizeof sets_, sets_.data())) result.push_back(cpu);
  }
  return result;
}

Cpus allowed_cpus() { return CpuMask::of_process(0).cpus(); }

std::vector<std::pair<int, int>> runs_of(const Cpus& cpus) {
  std::vector<std::pair<int, int>> runs;
  for (const int cpu : cpus) {
    if (runs.empty() || runs.back().second + 1 != cpu) runs.emplace_back(cpu, cpu);
    runs.back().second = cpu;
  }
  return runs;
}

std::string describe(const Cpus& cpus) {
  std::string list;
  for (const auto& [first, last] : runs_of(cpus)) {
    list += text("{}{}", list.empty() ? "" : ",", first);
    if (last > first) list += text("-{}", last);
  }
  return list;
}

int within_cpu_quota(int cpus, const std::string& root) {
  std::int64_t usable = std::max(cpus, 1);
  const std::string memberships = read_file(root + "/proc/self/cgroup").value_or("");
  for (const std::string_view line : split(memberships, '\n')) {
    const auto fields = split(line, ':');  // number, controllers, path
    if (fields.size() < 3) continue;
    const auto controllers = split(fields[1], ',');
    const bool unified = controllers.empty();
    if (!unified && std::count(controllers.begin(), controllers.end(), "cpu") == 0) continue;
    // Every ancestor's quota applies. The top is also where a container sees its own group.
    std::string_view path = line.substr(fields[0].size() + fields[1].size() + 2);
    if (path == "/") path = "";
    while (true) {
      const std::string group = text("{}/sys/fs/cgroup{}{}", root, unified ? "" : "/cpu", path);
      usable = within_group_quota(usable, group, unified);
      if (!path.starts_with('/')) break;
      path = path.substr(0, path.rfind('/'));
    }
  }
  return static_cast<int>(usable);
}

}  // namespace weft
