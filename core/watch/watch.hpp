#pragma once

#include "core/comm/process.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/watch/finishers.hpp"
#include "core/watch/hang_monitor.hpp"
#include "core/watch/wait_graph.hpp"

namespace weft {

// Empty if /proc cannot tell.
std::vector<pid_t> threads_of_process();

// Looks into each long wait: fails it if it can never end, finds whether it needs more buffering,
// and reports a job that hangs.
class Watch final : public Monitor {
 public:
  explicit Watch(Process& process)
      : finishers(process.engine),
        process_(process),
        engine_(process.engine),
        wait_graph_(engine_),
        hang_monitor_(process) {}

  // Collective, at the end of start-up. If that began with one thread, all others are those of PMIx
  // or a provider, and never call MPI.
  void start(bool began_with_one_thread);

  // It may be null.
  void observe_with(StallObserver* observer) { hang_monitor_.observer = observer; }
  // For a profile, which goes along with the report of a hang, and may have a thread.
  void attach(HangMonitor::Attachments& attachments, pid_t thread) {
    hang_monitor_.attach(attachments);
    library_threads_.push_back(thread);
  }

  void inspect(const Stall& stall) override;
  void hear(PeerId from, Signal signal) override;

  Finishers finishers;
  // Only the barrier of MPI_Finalize keeps a peer that has finished from exiting.
  bool ends_with_barrier = false;

 private:
  // Whether no thread but those that are blocked could call MPI now.
  bool all_callers_are_blocked(const Stall& stall) const;

  Process& process_;
  Engine& engine_;
  WaitGraph wait_graph_;
  HangMonitor hang_monitor_;
  std::vector<pid_t> library_threads_;
};

}  // namespace weft
