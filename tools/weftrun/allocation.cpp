#include "tools/weftrun/allocation.hpp"

#include <algorithm>

#include "core/base/error.hpp"
#include "core/base/machine.hpp"
#include "core/base/words.hpp"
#include "core/runtime/launchers/weftrun_protocol.hpp"
#include "tools/common/program.hpp"
#include "tools/weftrun/layout.hpp"
#include "tools/weftrun/text_file.hpp"

namespace weft::weftrun {
namespace {

bool is_set(const char* variable) { return !environment(variable).empty(); }

// Entries for parse_host_list, from the file that `variable` names. A line is a host with one slot,
// or else starts with a host and its slots.
std::string entries_in_file(const char* variable, bool has_slots) {
  const std::string what = text("the allocation's {} ", variable);
  std::string entries;
  for (const std::string& line : read_lines(std::string(environment(variable)), what.c_str())) {
    const auto words = words_of(line);
    if (!words.empty())
      entries += text("{} slots={},", words[0], has_slots && words.size() > 1 ? words[1] : "1");
  }
  return entries;
}

Hosts listed_by_batch_system() {
  if (is_set("PBS_NODEFILE"))
    return parse_host_list(entries_in_file("PBS_NODEFILE", false), "PBS_NODEFILE");
  if (is_set("PE_HOSTFILE"))
    return parse_host_list(entries_in_file("PE_HOSTFILE", true), "PE_HOSTFILE");
  std::string entries;
  if (const auto words = words_of(environment("LSB_MCPU_HOSTS")); !words.empty()) {
    for (std::size_t next = 0; next < words.size(); next += 2)
      entries += text("{} slots={},", words[next], next + 1 < words.size() ? words[next + 1] : "");
    return parse_host_list(entries, "LSB_MCPU_HOSTS");
  }
  if (is_set("LSB_DJOB_HOSTFILE"))
    return parse_host_list(entries_in_file("LSB_DJOB_HOSTFILE", false), "LSB_DJOB_HOSTFILE");
  for (const std::string_view host : words_of(environment("LSB_HOSTS")))
    entries += text("{},", host);
  return entries.empty() ? Hosts() : parse_host_list(entries, "LSB_HOSTS");
}

}  // namespace

bool in_slurm_allocation() {
  return is_set("SLURM_JOB_ID") && !is_set("SLURM_STEP_NUM_TASKS") && !is_set(ticket_variable);
}

Hosts allocated_hosts() {
  // Slurm can set PBS's variables too.
  for (const char* variable : {"SLURM_JOB_ID", ticket_variable, "PMI_RANK", "PMIX_RANK"}) {
    if (is_set(variable)) return {};
  }
  Hosts hosts = listed_by_batch_system();
  // A batch system may add a domain that the host's own name lacks.
  const std::string own = this_machine().nodename;
  if (hosts.size() == 1 && hosts[0].name.starts_with(own + '.')) hosts[0].name = own;
  return hosts;
}

Hosts slurm_hosts() {
  const std::string output = output_of({"scontrol", "show", "hostnames"});
  const auto names = words_of(output);
  const std::vector<int> slots = slurm_counts("SLURM_TASKS_PER_NODE");
  if (names.empty() || names.size() != slots.size())
    fail(ErrorClass::other, "cannot learn the allocation's hosts from scontrol: {}", output);
  std::string entries;
  for (std::size_t host = 0; host < names.size(); ++host)
    entries += text("{}:{},", names[host], slots[host]);
  return parse_host_list(entries, "the Slurm allocation");
}

std::vector<int> slurm_counts(const char* variable) {
  std::vector<int> counts;
  for (const std::string_view run : split(environment(variable), ',')) {
    const std::size_t bracket = run.find("(x");
    const std::string_view hosts =
        bracket == std::string_view::npos ? "1" : run.substr(bracket + 2, run.size() - bracket - 3);
    counts.insert(counts.end(), parse_amount(variable, hosts, "hosts"),
                  parse_amount(variable, run.substr(0, bracket), "tasks"));
  }
  return counts;
}

}  // namespace weft::weftrun
