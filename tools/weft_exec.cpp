// weft-exec PROGRAM ARG...: redirects one program to Weft and becomes it.

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <climits>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <numeric>

#include "core/base/log.hpp"
#include "core/base/settings.hpp"
#include "core/base/words.hpp"
#include "core/runtime/launchers/launcher.hpp"
#include "core/runtime/launchers/launcher_monitor.hpp"
#include "core/runtime/launchers/weftrun_protocol.hpp"
#include "tools/audit.h"
#include "tools/common/foreign_mpi.hpp"
#include "tools/common/program.hpp"
#include "tools/common/redirect.hpp"

namespace weft {
namespace {

constexpr const char* usage =
    "Usage: weft-exec [--env=NAME=VALUE]... [--unset=NAME,...] [--wdir=FOLDER] [--unbind]\n"
    "                 [--timeout=SECONDS] PROGRAM [ARGUMENT...]\n"
    "Runs PROGRAM on Weft in place of the MPI library that it was built for: alone, or as a rank\n"
    "under srun or another MPI's launcher.";

// False if `word` is not an option that prepares the program's surroundings.
bool obey(const std::string& word) {
  const std::string value = word.substr(word.find('=') + 1);
  if (word.starts_with("--env=")) {
    const std::size_t equals = value.find('=');
    if (equals == std::string::npos ||
        setenv(value.substr(0, equals).c_str(), value.c_str() + equals + 1, 1) < 0) {
      fail(ErrorClass::arg, "{} is not --env=NAME=VALUE", word);
    }
    return true;
  }
  if (word.starts_with("--unset=")) {
    for (const std::string_view name : split(value, ',')) unsetenv(std::string(name).c_str());
    return true;
  }
  if (word.starts_with("--timeout=")) {
    const std::int64_t seconds = parse_integer(value).value_or(0);
    if (seconds < 1 || seconds > INT_MAX)
      fail(ErrorClass::arg, "{} is not a number of seconds from 1 to {}", word, INT_MAX);
    TimeLimit::start(seconds);
    return true;
  }
  if (word == "--unbind") {
    Cpus all(CpuMask::max_cpus);  // the kernel keeps those of the process's cpuset
    std::iota(all.begin(), all.end(), 0);
    if (!CpuMask(all).bind()) fail_system("undo the binding");
    return true;
  }
  if (!word.starts_with("--wdir=")) return false;
  if (chdir(value.c_str()) < 0)
    fail(ErrorClass::arg, "cannot run in {}: {}", value, std::strerror(errno));
  setenv("PWD", std::filesystem::current_path().c_str(), 1);
  return true;
}

struct Position {
  int rank;
  int size;
};

// As the nearest launcher has it. Empty under weftrun, which has told the rank, and has seen to a
// foreign MPI itself.
std::optional<Position> position_in_job() {
  const auto number = [](const char* variable) {
    return static_cast<int>(parse_integer(environment(variable)).value_or(0));
  };
  if (!environment("PMI_FD").empty()) return Position{number("PMI_RANK"), number("PMI_SIZE")};
  if (environment("PMIX_NAMESPACE").empty() && !environment(weftrun::ticket_variable).empty())
    return std::nullopt;
  for (const auto& [rank, size] : {std::pair("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"),
                                   {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
                                   {"PMI_RANK", "PMI_SIZE"}}) {
    if (number(size) > 0) return Position{number(rank), number(size)};
  }
  return Position{0, 1};
}

// Joins the job in the program's stead, so that it ends even if a script ignores the failure.
[[noreturn]] void refuse_library(const std::string& library) {
  const std::string reason = explain_foreign_library(library);
  try {
    connect_to_launcher()->abort(1, reason);
  } catch (const Error& error) {
    log_line(error.what());
  }
  throw Refusal(1, reason);
}

// Hydra kills all of a host's ranks if it sees one die of a signal, whatever it has been told. So
// this process stays behind, and turns that into a status. Hydra's signals reach both.
void hide_signals_from_hydra() {
  const auto socket = parse_integer(environment("PMI_FD"));
  if (!socket || !wants_fault_tolerance()) return;
  sigset_t all, before;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, &before);
  const pid_t rank = fork();
  if (rank < 0) fail_system("start the program");
  if (rank == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &before, nullptr);
    return;
  }
  close(static_cast<int>(*socket));
  int status = 0;
  if (waitpid(rank, &status, 0) < 0) fail_system("wait for the program");
  if (!WIFSIGNALED(status)) _exit(WEXITSTATUS(status));
  log("rank {} was killed by signal {} ({})", environment("PMI_RANK"), WTERMSIG(status),
      strsignal(WTERMSIG(status)));
  _exit(128 + WTERMSIG(status));
}

int run(const Command& words) {
  if (words.size() == 2 && words[0] == WEFT_FOREIGN_MPI_OPTION) refuse_library(words[1]);
  const Command arguments(std::ranges::find_if_not(words, obey), words.end());
  const std::string first = arguments.empty() ? "" : arguments.front();
  if (first == "--help" || first == "-h" || first == "--version") {
    print_line(first == "--version" ? "weft-exec (Weft) " WEFT_VERSION : usage);
    return 0;
  }
  if (first.starts_with('-') && first != "--") {
    fail(ErrorClass::arg, "{} is not an option\n{}", first, usage);
  }
  const Command command(arguments.begin() + (first == "--" ? 1 : 0), arguments.end());
  if (command.empty()) fail(ErrorClass::arg, "no program is given\n{}", usage);
  const std::string file = find_program(command.front());
  redirect_to_weft({file});
  if (const auto position = position_in_job()) {
    setenv("WEFTRUN_RANK", std::to_string(position->rank).c_str(), 1);
    setenv("WEFTRUN_SIZE", std::to_string(position->size).c_str(), 1);
    watch_for_foreign_mpi(position->size);
  }
  if (!is_task_of_slurm()) hide_signals_from_hydra();
  execute(file, command);
}

}  // namespace
}  // namespace weft

int main(int argc, char** argv) { return weft::run_program("weft-exec", argc, argv, weft::run); }
