#pragma once

#include "core/comm/process.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/watch/finishers.hpp"
#include "core/watch/wait_graph.hpp"

namespace weft {

// Looks into each long wait: fails it if it can never end, finds whether it needs more buffering,
// and tells the launcher what that needs to find a deadlock.
class Watch final : public Monitor {
 public:
  explicit Watch(Process& process)
      : finishers(process.engine),
        process_(process),
        engine_(process.engine),
        wait_graph_(engine_) {}

  void inspect(const Stall& stall) override;
  void hear(PeerId from, Signal signal) override;

  Finishers finishers;
  // Only the barrier of MPI_Finalize keeps a peer that has finished from exiting.
  bool ends_with_barrier = false;

 private:
  bool is_stalled(const Stall& stall) const;

  Process& process_;
  Engine& engine_;
  WaitGraph wait_graph_;
  Clock::time_point reported_stall_;  // the start of the last that the launcher was told of
};

}  // namespace weft
