#include "core/comm/constructors.hpp"

#include <algorithm>
#include <array>
#include <functional>
#include <memory>

#include "core/comm/exchange.hpp"
#include "core/p2p/progress/engine.hpp"

namespace weft {
namespace {

Ref<Comm> make_child(const Comm& parent, const Ref<Context>& context, int rank, Side local,
                     Side remote = {}) {
  auto comm = make_ref<Comm>(parent.process(), context, rank, std::move(local), std::move(remote));
  comm->inherit_errhandler(parent);
  return comm;
}

Ref<Comm> make_twin(const Comm& parent, const Ref<Context>& context,
                    Ref<const ContextIds> local_ids, Ref<const ContextIds> remote_ids) {
  Side remote = parent.inter() ? Side{&parent.remote_group(), std::move(remote_ids)} : Side{};
  auto twin = make_child(parent, context, parent.rank(), {&parent.group(), std::move(local_ids)},
                         std::move(remote));
  twin->set_topology(parent.topology());
  return twin;
}

void copy_attributes(Comm& parent, Comm& twin) {
  twin.attributes().copy_from(twin, parent, parent.attributes());
}

// The exchange of MPI_Comm_idup. Until it ends, the duplicate is in the job's context.
class Duplication final : public Request, private Task {
 public:
  explicit Duplication(Comm& parent)
      : Task(parent.engine()),
        context_(open_context(parent.process())),
        mine_(id_of(context_)),
        ids_(parent),
        twin_(make_stand_in(parent)) {
    Collectives& collectives = parent.collectives();
    gathers_[0] = collectives.local().iallgather(&mine_, ids_.local.data(), sizeof mine_);
    if (parent.inter())
      gathers_[1] = collectives.iallgather(&mine_, ids_.remote.data(), sizeof mine_);
    for (const auto& gather : gathers_) {
      if (gather) gather->notify(this);
    }
    run();
  }

  const Ref<Comm>& twin() const { return twin_; }

 private:
  void run() override {
    const auto is_running = [](const auto& gather) { return gather && !gather->done(); };
    if (done() || std::ranges::any_of(gathers_, is_running)) return;
    try {
      for (const auto& gather : gathers_) {
        if (gather && gather->error() != nullptr) throw Error(*gather->error());
      }
      twin_->connect(context_, checked_ids(std::move(ids_.local)),
                     checked_ids(std::move(ids_.remote)));
    } catch (const Error& error) {
      set_error(error);
    }
    complete();
  }

  Ref<Context> context_;
  ContextId mine_;
  Gathered<ContextId> ids_;
  Ref<Comm> twin_;
  std::array<std::unique_ptr<Request>, 2> gathers_;
};

struct Choice {
  Color color;
  int key;
  ContextId id;
};

// The members of `group` that chose `color`; without a group if there are none.
Side side_with(const Color& color, const Group& group, const std::vector<Choice>& choices) {
  std::vector<std::pair<int, int>> keys_and_ranks;
  for (int rank = 0; rank < std::ssize(choices); ++rank) {
    const Choice& choice = choices[rank];
    if (choice.id != no_member && choice.color == color)
      keys_and_ranks.emplace_back(choice.key, rank);
  }
  if (keys_and_ranks.empty()) return {};
  std::ranges::sort(keys_and_ranks);
  std::vector<PeerId> peers;
  std::vector<ContextId> ids;
  for (const auto& [key, rank] : keys_and_ranks) {
    peers.push_back(group.peer(rank));
    ids.push_back(choices[rank].id);
  }
  return {make_ref<Group>(make_ref<PeerList>(std::move(peers), group.peers()->external_peers()),
                          group.session()),
          make_ref<ContextIds>(std::move(ids))};
}

// The rank in `peers` of each member of `group`.
std::vector<int> ranks_in(const PeerList& peers, const Group& group) {
  std::vector<int> ranks(group.size());
  for (int rank = 0; rank < group.size(); ++rank) {
    ranks[rank] = peers.rank_of(group.peer(rank));
    if (ranks[rank] < 0) {
      fail(ErrorClass::group, "rank {} of the group is not in the communicator", rank);
    }
  }
  return ranks;
}

// Messages carry ranks of the whole team, so those of two groups under one tag cannot be confused.
Ref<Comm> create_within(Process& process, const Team& team, Group& group, int tag) {
  const std::vector<int> members = ranks_in(*team.peers(), group);
  const int rank = group.rank_of(process.job.self());
  if (rank == undefined) return nullptr;
  const Ref<Context> context = open_context(process);
  const ContextId mine = id_of(context);
  std::vector<ContextId> ids(members.size());
  allgather_among(team, members, tag, &mine, ids.data(), sizeof mine);
  return make_ref<Comm>(process, context, rank, Side{&group, checked_ids(std::move(ids))});
}

}  // namespace

Ref<Context> open_context(const Process& process) {
  return process.communicators < Comm::max_alive ? process.engine.open_context() : nullptr;
}

void require_room(ContextId id) {
  if (id != no_room) return;
  fail(ErrorClass::other, "a process has reached the limit of {} communicators; free some first",
       Comm::max_alive);
}

Ref<const ContextIds> checked_ids(std::vector<ContextId> by_rank) {
  if (by_rank.empty()) return nullptr;
  std::ranges::for_each(by_rank, require_room);
  return make_ref<ContextIds>(std::move(by_rank));
}

Ref<Comm> make_stand_in(const Comm& parent) {
  const Team& job_team = parent.process().job_team;
  return make_twin(parent, &job_team.context(), job_team.ids(), job_team.ids());
}

int tag_of(std::string_view label) {
  return static_cast<int>(std::hash<std::string_view>{}(label) % tag_upper_bound);
}

Ref<Comm> duplicate(Comm& parent) {
  const Ref<Context> context = open_context(parent.process());
  auto ids = gather_from_all(parent, id_of(context));
  auto twin = make_twin(parent, context, checked_ids(std::move(ids.local)),
                        checked_ids(std::move(ids.remote)));
  // After the exchange, so that a callback that fails here leaves no other rank waiting.
  copy_attributes(parent, *twin);
  return twin;
}

PendingDuplicate start_duplicate(Comm& parent) {
  auto duplication = std::make_unique<Duplication>(parent);
  const Ref<Comm> twin = duplication->twin();
  try {
    copy_attributes(parent, *twin);
  } catch (...) {
    duplication.release()->abandon();
    throw;
  }
  return {twin, std::move(duplication)};
}

Ref<Comm> split_comm(Comm& parent, std::optional<Color> color, int key) {
  const Ref<Context> context = color ? open_context(parent.process()) : nullptr;
  const auto choices = gather_from_all(
      parent, Choice{color.value_or(Color{}), key, color ? id_of(context) : no_member});
  for (const Choice& choice : choices.local) require_room(choice.id);
  for (const Choice& choice : choices.remote) require_room(choice.id);
  if (!color) return nullptr;

  Side local = side_with(*color, parent.group(), choices.local);
  Side remote = side_with(*color, parent.remote_group(), choices.remote);
  if (parent.inter() && !remote.group) return nullptr;
  const int rank = local.group->rank_of(parent.job().self());
  return make_child(parent, context, rank, std::move(local), std::move(remote));
}

Ref<Comm> create_subset(Comm& parent, const Group& group) {
  const int rank = group.rank_of(parent.job().self());
  std::optional<Color> color;
  // On an intracommunicator callers may pass disjoint groups, which their first members tell apart.
  if (rank != undefined)
    color = Color{.part = parent.inter() ? 0 : parent.group().rank_of(group.peer(0))};
  auto comm = split_comm(parent, color, rank);
  // After the exchange, so that a caller with a wrong group leaves no other rank waiting.
  ranks_in(*parent.group().peers(), group);
  if (comm && compare(comm->group(), group) != Likeness::identical) {
    fail(ErrorClass::group, "the {} members of the group did not all pass the same group",
         group.size());
  }
  return comm;
}

Ref<Comm> create_among(Comm& parent, Group& group, int tag) {
  parent.require_intra();
  auto comm = create_within(parent.process(), parent.team().on_lane(Lane::auxiliary), group, tag);
  if (comm) comm->inherit_errhandler(parent);
  return comm;
}

Ref<Comm> create_from_group(Process& process, Group& group, std::string_view label) {
  return create_within(process, process.job_team, group, tag_of(label));
}

}  // namespace weft
