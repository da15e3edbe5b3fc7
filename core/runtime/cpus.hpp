#pragma once

#include <sched.h>

#include <array>
#include <string>
#include <utility>
#include <vector>

namespace weft {

// Hardware threads, by the kernel's numbers.
using Cpus = std::vector<int>;

// A set of CPUs as the kernel's affinity calls take it.
class CpuMask {
 public:
  static constexpr int max_cpus = 8192;  // the most that Linux can be built for

  explicit CpuMask(const Cpus& cpus = {});
  // Empty if the process is gone or hidden.
  static CpuMask of_process(pid_t process);

  Cpus cpus() const;
  // Confines the calling thread. Safe between vfork and exec.
  bool bind() const { return sched_setaffinity(0, sizeof sets_, sets_.data()) == 0; }

 private:
  std::array<cpu_set_t, max_cpus / CPU_SETSIZE> sets_{};
};

// Where this process may run, in rising order.
Cpus allowed_cpus();

// The first and last of each run of consecutive CPUs, which are in rising order.
std::vector<std::pair<int, int>> runs_of(const Cpus& cpus);

// As the kernel lists them: "0-3,8". The CPUs are in rising order.
std::string describe(const Cpus& cpus);

// How many of `cpus` can be kept busy under the CPU quotas of this process's control groups.
// `root` is put before every path that is read.
int within_cpu_quota(int cpus, const std::string& root = "");

}  // namespace weft
