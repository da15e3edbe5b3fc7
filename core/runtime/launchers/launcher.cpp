#include "core/runtime/launchers/launcher.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <vector>

#include "core/base/error.hpp"
#include "core/base/log.hpp"
#include "core/base/settings.hpp"
#include "core/base/words.hpp"
#include "core/runtime/cpus.hpp"
#include "core/runtime/launchers/launcher_clients.hpp"
#include "core/runtime/launchers/launcher_tripwires.hpp"
#include "core/runtime/launchers/store_client.hpp"
#include "core/runtime/launchers/weftrun_protocol.hpp"
#include "core/runtime/secret.hpp"

namespace weft {
namespace {

// Stands in place of a ticket once a rank has joined its job.
constexpr const char* used_ticket = "used";

class Alone final : public Launcher {
 public:
  Alone() {
    placement_.job = random_value<std::uint64_t>();
    placement_.cores = within_cpu_quota(static_cast<int>(allowed_cpus().size()));
  }

  std::string_view name() const override { return "alone"; }
  const Placement& placement() const override { return placement_; }
  RecordTable exchange(RecordTable::Bytes record, const Meanwhile& /*meanwhile*/) override {
    return RecordTable(RecordTable::lay_out({&record, 1}));
  }
  void set_active(bool /*active*/) override {}
  [[noreturn]] void abort(int status, std::string_view reason) override {
    flush_output();
    log_line(reason);
    _exit(exit_status_for(status));
  }
  int lifeline() const override { return -1; }

 private:
  Placement placement_;
};

// Running each process of such a job alone would give wrong results in silence.
void refuse_unserved_job() {
  if (parse_integer(environment("SLURM_STEP_NUM_TASKS")).value_or(1) > 1) {
    fail(
        ErrorClass::other,
        "srun has started {} tasks with no way to find each other; add --mpi=pmix or --mpi=pmi2 to "
        "srun (or run each alone with `weftrun -n 1`)",
        environment("SLURM_STEP_NUM_TASKS"));
  }
  for (const char* variable : {"PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "PMI_PORT"}) {
    if (environment(variable).empty() || environment(variable) == "1") continue;
    fail(ErrorClass::other,
         "{}={} shows a launcher that offers neither PMI_FD nor PMIx; start the job with weftrun",
         variable, environment(variable));
  }
}

// Empty unless a PMI-1 or PMIx server has started this process.
std::unique_ptr<StoreClient> choose_store_client() {
  const auto socket = static_cast<int>(parse_integer(environment("PMI_FD")).value_or(-1));
  struct stat file {};
  if (fstat(socket, &file) == 0 && S_ISSOCK(file.st_mode)) return make_pmi_client(socket);
  if (!environment("PMIX_NAMESPACE").empty() && !environment("PMIX_RANK").empty()) {
    return make_pmix_client();
  }
  if (!environment("PMI_FD").empty()) {
    fail(ErrorClass::other,
         "PMI_FD={} is not an open socket: a program between the launcher and this one closed it",
         environment("PMI_FD"));
  }
  return nullptr;
}

// Empty if this process is not a rank of a launcher's job. Both weftrun and a rank that joins
// remove the variables of PMI and PMIx, so any that are set come from a nearer launcher.
std::unique_ptr<Launcher> join_job(const MakeLeaderTree& make_tree) {
  if (std::unique_ptr<StoreClient> client = choose_store_client()) {
    client->join(make_tree);
    hide_other_launchers();
    return client;
  }
  const std::string_view ticket = environment(weftrun::ticket_variable);
  if (ticket == used_ticket) return nullptr;
  if (!ticket.empty()) return connect_to_weftrun(ticket);
  refuse_unserved_job();
  return nullptr;
}

// Removes the variable, which is not meant for the jobs that this process starts.
std::optional<int> take_number(const char* variable) {
  const auto number = parse_integer(environment(variable));
  unsetenv(variable);
  return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

// A launcher merges the ranks' pipes. Written in blocks, their lines would be late, cut, and lost
// when the job fails.
void write_output_by_lines() {
  struct stat output {};
  if (fstat(STDOUT_FILENO, &output) < 0 || !S_ISFIFO(output.st_mode)) return;
  const std::string_view wanted = environment(buffering_variable);
  if (wanted == "2") return;
  std::setvbuf(stdout, nullptr, wanted == "0" ? _IONBF : _IOLBF, 0);
  std::fflush(stdout);
}

}  // namespace

void hide_other_launchers() {
  for (const char* variable : {"PMI_FD", "PMIX_NAMESPACE"}) unsetenv(variable);
}

// Not fflush(nullptr), which would wait for a thread that is reading standard input.
void flush_output() {
  std::fflush(stdout);
  std::fflush(stderr);
}

std::unique_ptr<Launcher> connect_to_launcher(const MakeLeaderTree& make_tree) {
  allow_foreign_mpi();  // what this process starts is no rank
  std::unique_ptr<Launcher> launcher = join_job(make_tree);
  if (launcher) {
    // An MPI program that this rank starts runs alone.
    setenv(weftrun::ticket_variable, used_ticket, 1);
    launcher->given_appnum = take_number(appnum_variable);
    launcher->given_universe_size = take_number(universe_size_variable);
    set_log_prefix(text("weft[{}]", launcher->placement().rank));
    write_output_by_lines();
  } else {
    launcher = std::make_unique<Alone>();
  }
  if (launcher->hosts.count() == 0)
    launcher->hosts = HostMap::of(std::vector(launcher->placement().size, this_host()));
  launcher->affinity = allowed_cpus();
  // weftrun has looked at the settings itself.
  if (launcher->placement().rank == 0 && launcher->name() != "weftrun") {
    point_out_unknown_settings();
  }
  return launcher;
}

bool is_task_of_slurm() {
  return !environment("PMI_JOBID").empty() && !environment("SLURM_STEP_ID").empty();
}

}  // namespace weft
