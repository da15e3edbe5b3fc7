#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>

#include "core/base/engine_lock.hpp"
#include "core/p2p/match/team.hpp"
#include "core/runtime/job.hpp"
#include "core/transport/gateway.hpp"

namespace weft {

class Recovery;

// One MPI process: what its communicators, sessions, windows and files share. It outlives them.
class Process {
 public:
  // It opens the engine's first contexts, which so have the same ids in every process of the job.
  // The function makes the gateway, and adds it to the engine.
  Process(Engine& own, std::function<Gateway&()> open_gateway);
  ~Process();
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;

  // It is opened when first needed.
  Gateway& gateway();
  // For the last finalize: closes the ports, and parts with all external peers.
  void leave_other_jobs();

  Engine& engine;
  EngineLock& lock;
  Job& job;
  const Ref<Context> world_context;
  const Ref<Context> self_context;
  // The whole job, in a context that no communicator uses: where processes meet that share none.
  const Team job_team;
  const std::unique_ptr<Recovery> recovery;

  int communicators = 0;      // a freed one counts until its last operation is over
  int accesses_to_files = 0;  // that a thread of Weft's is making, and so end unaided
  std::map<std::string, Ref<Port>, std::less<>> ports;  // that are open, by name

 private:
  std::function<Gateway&()> open_gateway_;
  Gateway* gateway_ = nullptr;
};

}  // namespace weft
