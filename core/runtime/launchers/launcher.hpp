#pragma once

#include <sys/types.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "core/runtime/cpus.hpp"
#include "core/runtime/host_map.hpp"
#include "core/runtime/launchers/leader_tree.hpp"
#include "core/runtime/record_table.hpp"
#include "core/runtime/secret.hpp"
#include "core/runtime/startup_wait.hpp"

namespace weft {

// This process's place in the job that started it.
struct Placement {
  std::uint64_t job = 0;  // random, so unique across jobs and hosts
  int rank = 0;
  int size = 1;
  int appnum = 0;
  int universe_size = 1;
  int cores = 1;         // how many weftrun sees on this host; Job counts those of the ranks
  bool one_host = true;  // false if the job spans hosts
  // The port at which the processes that spawned this job wait for it; empty if there are none.
  std::array<char, 256> parent_port{};
};

// These bring a rank what the user has asked for and a cluster's launcher cannot be told.
inline constexpr const char* appnum_variable = "WEFTRUN_APPNUM";
inline constexpr const char* universe_size_variable = "WEFTRUN_UNIVERSE_SIZE";
// 0, 1 or 2: a rank writes its output at once, by lines or by blocks.
inline constexpr const char* buffering_variable = "WEFTRUN_STREAM_BUFFERING";

class LauncherMonitor;
class NameServer;
struct SpawnRequest;
struct StackFrame;

// A client of whatever started the job.
class Launcher {
 public:
  virtual ~Launcher() = default;

  virtual std::string_view name() const = 0;
  virtual const Placement& placement() const = 0;

  // Collective over the job, while it starts: gives every rank the records of all.
  virtual RecordTable exchange(RecordTable::Bytes record, const Meanwhile& meanwhile) = 0;
  // Closes what only `exchange` needs.
  virtual void end_exchanges() {}

  // Whether an exit now would be an error. Sessions can turn it on again after a finalize.
  virtual void set_active(bool active) = 0;
  // Says, before `set_active(false)`, that the program uses sessions and so may be active again.
  virtual void expect_return() {}
  // Says, after the last exchange, that the job goes on from now on if ranks die.
  virtual void tolerate_failures() {}
  // Ends the whole job with this exit status, and shows the user `reason` once.
  [[noreturn]] virtual void abort(int status, std::string_view reason) = 0;

  // Has the launcher start another job. False if it offers no such thing.
  virtual bool spawn(const SpawnRequest& /*request*/) { return false; }
  // Asks the launcher to outlast a job that this process has started itself, which holds the other
  // end of this pipe.
  virtual void outlast(int /*pipe*/) {}

  virtual bool shows_backtraces() const { return false; }
  // The next frame of the backtrace of this rank, which is failing. Safe in a signal handler.
  virtual void take_frame(const StackFrame& /*frame*/) {}

  // Null unless the launcher is one.
  virtual LauncherMonitor* monitor() { return nullptr; }
  // Null on one host, and once the process has said goodbye.
  virtual NameServer* name_server() { return nullptr; }

  // A descriptor that hangs up only if the launcher has gone, or -1.
  virtual int lifeline() const = 0;
  // The launcher's process that has started this host's ranks, or 0 if that is not certain.
  virtual pid_t daemon() const { return 0; }

  // What `connect_to_launcher` finds out.
  HostMap hosts;
  Secret key;     // the job's, if its records cross a network
  Cpus affinity;  // if empty, the host's ranks share the placement's cores
  std::optional<int> given_appnum;
  std::optional<int> given_universe_size;
};

// Picks the client from the environment; a process with no launcher is a job of one.
// Collective over the job. Without a tree, the records of other hosts come through the launcher.
std::unique_ptr<Launcher> connect_to_launcher(const MakeLeaderTree& make_tree = {});

// Whether Slurm, and not Hydra inside an allocation, serves this process's PMI.
bool is_task_of_slurm();

// Whether a rank that aborts for this reason has only lost another.
inline bool blames_lost_peer(std::string_view reason) {
  return reason.find("(MPI_ERR_PROC_ABORTED)") != std::string_view::npos;
}

}  // namespace weft
