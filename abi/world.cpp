#include "abi/world.hpp"

#include <atomic>
#include <cstdlib>

#include "abi/startup.hpp"
#include "core/base/log.hpp"
#include "core/dynamic/spawn.hpp"
#include "core/p2p/progress/engine.hpp"

namespace weft {
namespace {

enum class Stage { unopened, open, closing, closed };
constinit std::atomic<Stage> stage = Stage::unopened;

// Held past Finalize, which retires their handles.
constinit Immortal<std::vector<Ref<Comm>>> predefined_comms;

void make_predefined_comm(Index index, const char* name, const Ref<Context>& context,
                          const Ref<const PeerList>& peers) {
  Side side{make_ref<Group>(peers, nullptr), make_ref<ContextIds>(context->id())};
  const Ref<Comm> comm = predefined_comms->emplace_back(
      make_ref<Comm>(*this_process, context, peers->rank_of(process_job->self()), std::move(side)));
  comm->predefine(*handle_table<Comm>, index);
  comm->set_name(name);
}

// A job that was to replace dead ranks may lose its parents too. To them its end is one more death,
// whereas an abort would have a cluster's launcher end them as well.
Parents meet_surviving_parents() try {
  return meet_parents(*comm_world());
} catch (const Error& error) {
  if (!process_engine->config().tolerates_failures) throw;
  log("cannot meet the processes that spawned this one: {}", error.what());
  std::_Exit(1);
}

void adopt_parents() {
  const auto [parents, given] = meet_surviving_parents();
  const bool is_given =
      given == Errhandler::Action::abort || given == Errhandler::Action::return_code;
  const Errhandler::Action action = is_given ? given : Errhandler::initial_action();
  for (Comm* comm : {comm_world(), comm_self(), parents.get()}) {
    if (comm != nullptr && action != Errhandler::Action::fatal)
      comm->set_errhandler(&errhandler_for(action));
  }
  if (!parents) return;
  parents->set_name("MPI_COMM_PARENT");
  parents->add_handle(*handle_table<Comm>);
  parent_comm = parents.get();
}

void leave_world() {
  stage = Stage::closed;
  await_other_ranks();
  comm_world()->retire();
  comm_self()->retire();
  leave_engine(Leaving::after_barrier);
}

}  // namespace

void require_no_world() {
  if (world_initialized()) {
    fail(ErrorClass::other, "MPI is already {}", world_finalized() ? "finalized" : "initialized");
  }
}

void open_world() {
  const Process& process = *this_process;
  make_predefined_comm(Comm::world_index, "MPI_COMM_WORLD", process.world_context,
                       process.job_team.peers());
  make_predefined_comm(Comm::self_index, "MPI_COMM_SELF", process.self_context,
                       make_ref<PeerList>(process.job.self(), 1));
  stage = Stage::open;
  expect_barrier();
  adopt_parents();
}

void close_world() {
  if (stage != Stage::open) {
    fail(ErrorClass::other, "MPI is {}",
         world_initialized() ? "already finalized" : "not initialized");
  }
  stage = Stage::closing;
  try {
    comm_self()->close();
    comm_world()->close();
  } catch (const Error&) {
    leave_world();
    throw;
  } catch (...) {
    stage = Stage::closed;
    throw;
  }
  leave_world();
}

bool world_initialized() { return stage != Stage::unopened; }
bool world_finalized() { return stage == Stage::closed; }

}  // namespace weft
