#include "tools/weftrun/rank_setup.hpp"

#include <fcntl.h>
#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "core/base/files.hpp"
#include "core/base/machine.hpp"
#include "core/base/words.hpp"

namespace weft::weftrun {
namespace {

constexpr int max_memory_nodes = 1024;  // the most that Linux can be built for

struct MemoryPolicy {
  int mode;
  std::vector<int> nodes{};
};

MemoryPolicy parse_memory_policy(std::string_view policy) {
  if (policy == "none") return {MPOL_DEFAULT};
  if (policy == "firsttouch") return {MPOL_LOCAL};
  if (policy == "nexttouch") fail(ErrorClass::arg, "-membind nexttouch is refused: Linux lacks it");
  const auto nodes = parse_ranges(policy.substr(policy.find(':') + 1), max_memory_nodes);
  if (nodes && policy.starts_with("bind:")) return {MPOL_BIND, *nodes};
  if (nodes && policy.starts_with("interleave:")) return {MPOL_INTERLEAVE, *nodes};
  fail(ErrorClass::arg,
       "-membind {} is not valid; accepted: none, firsttouch, bind:NODES, interleave:NODES",
       shell_line({std::string(policy)}));
}

}  // namespace

std::string checked_memory_policy(std::string_view policy) {
  return parse_memory_policy(policy).mode == MPOL_DEFAULT ? "" : std::string(policy);
}

void set_memory_policy(std::string_view policy) {
  if (policy.empty()) return;
  const auto [mode, nodes] = parse_memory_policy(policy);
  std::array<std::uint64_t, max_memory_nodes / 64> mask{};
  for (const int node : nodes) mask.at(node / 64) |= std::uint64_t{1} << (node % 64);
  if (syscall(SYS_set_mempolicy, mode, mask.data(), max_memory_nodes + 1) < 0)
    fail_system(text("follow -membind {}", policy));
}

std::string devices_of(int local_rank, int each) {
  const std::string_view visible = environment(devices_variable);
  const auto names = split(visible, ',');
  const std::int64_t first = std::int64_t{local_rank} * each;
  if (!names.empty() && first + each > std::ssize(names)) {
    fail(ErrorClass::arg, "-gpus-per-proc {} needs more devices than CUDA_VISIBLE_DEVICES={}", each,
         visible);
  }
  std::string list;
  for (auto device = first; device < first + each; ++device) {
    if (device > first) list += ',';
    list += names.empty() ? std::to_string(device) : std::string(names[device]);
  }
  return list;
}

// A binding's line opens as Open MPI's does, since scripts look for that.
void report_placement(const Reports& reports, int rank, const Cpus& cpus, const Command& command) {
  if (!reports.map && !reports.bindings) return;
  const std::string host = this_machine().nodename;
  const std::string binding = cpus.empty() ? "is not bound"
                                           : text("bound to CPU{} {}", cpus.size() > 1 ? "s" : "",
                                                  describe(CpuMask(cpus).cpus()));
  if (reports.map)
    print_line(text("rank {} on {} {}: {}", rank, host, binding, shell_line(command)));
  if (reports.bindings)
    write_all(STDERR_FILENO, text("[{}:{}] MCW rank {} {}\n", host, getpid(), rank, binding));
}

void report_process(int rank, pid_t process, const Command& command) {
  print_line(text("(rank, host, exe, pid) = ({}, {}, {}, {})", rank, this_machine().nodename,
                  command.front(), process));
}

Descriptor create_output_file(const std::string& path) {
  std::error_code ignored;  // open says what is wrong
  std::filesystem::create_directories(std::filesystem::path(path).parent_path(), ignored);
  Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_APPEND | O_CLOEXEC, 0666));
  if (!file) fail(ErrorClass::arg, "cannot write {}: {}", path, std::strerror(errno));
  return file;
}

void redirect_stream(int stream, const std::string& path) {
  if (dup2(create_output_file(path).get(), stream) < 0) fail_system("redirect a stream");
}

}  // namespace weft::weftrun
