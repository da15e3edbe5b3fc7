#include "core/comm/world.hpp"

#include <atomic>

#include "core/p2p/progress/engine.hpp"
#include "core/runtime/job.hpp"

namespace weft {
namespace {

struct JobContexts {
  Ref<Context> world;
  Ref<Context> self;
  Ref<Context> meeting;
  std::optional<Team> team;
  std::vector<Ref<Comm>> predefined;  // held past Finalize, which retires their handles
};

constinit Immortal<JobContexts> contexts;

enum class Stage { unopened, open, closing, closed };
constinit std::atomic<Stage> stage = Stage::unopened;

void make_predefined_comm(Index index, const char* name, const Ref<Context>& context,
                          const Ref<const PeerList>& peers) {
  Side side{make_ref<Group>(peers, nullptr), make_ref<ContextIds>(context->id())};
  const Ref<Comm> comm = make_ref<Comm>(Predefined{index}, context,
                                        peers->rank_of(process_job->self()), std::move(side));
  comm->set_name(name);
  contexts->predefined.push_back(comm);
}

}  // namespace

void open_job_contexts(Engine& engine) {
  contexts->world = engine.open_context();
  contexts->self = engine.open_context();
  contexts->meeting = engine.open_context();
  const Placement& placement = process_job->placement();
  contexts->team.emplace(contexts->meeting, Lane::auxiliary, make_ref<PeerList>(0, placement.size),
                         make_ref<ContextIds>(contexts->meeting->id()), placement.rank);
  contexts->meeting->set_members(job_team().peers(), job_team().peers());
}

const Team& job_team() { return *contexts->team; }

const Ref<Context>& job_context() { return contexts->meeting; }

void open_world() {
  if (world_initialized()) {
    fail(ErrorClass::other, "MPI is already {}", world_finalized() ? "finalized" : "initialized");
  }
  make_predefined_comm(Comm::world_index, "MPI_COMM_WORLD", contexts->world, job_team().peers());
  make_predefined_comm(Comm::self_index, "MPI_COMM_SELF", contexts->self,
                       make_ref<PeerList>(process_job->self(), 1));
  stage = Stage::open;
}

void close_world() {
  if (stage != Stage::open) {
    fail(ErrorClass::other, "MPI is {}",
         world_initialized() ? "already finalized" : "not initialized");
  }
  stage = Stage::closing;
  try {
    Comm::self()->close();
    Comm::world()->close();
  } catch (...) {
    stage = Stage::closed;
    throw;
  }
  stage = Stage::closed;
}

bool world_initialized() { return stage != Stage::unopened; }
bool world_finalized() { return stage == Stage::closed; }

}  // namespace weft
