#include "core/coll/forms.hpp"

#include <algorithm>

#include "core/coll/pair.hpp"
#include "core/coll/plan.hpp"
#include "core/coll/runner.hpp"
#include "core/coll/shm/algorithms.hpp"
#include "core/p2p/progress/engine.hpp"

namespace weft::coll {
namespace {

// Each side has its own running number, since one group may use its local collectives alone.
[[gnu::always_inline]] inline Routes draw_routes(TeamState& state, Form form) {
  const auto draw = [&](TeamState& side) { return Route{&side.team(), side.next_tag(form)}; };
  return {draw(state.local()), state.inter() ? draw(state) : Route{}};
}

[[gnu::always_inline]] inline Subteam whole_subteam(Executor& executor, TeamState& state,
                                                    shm::Provider* provider = nullptr) {
  TeamState& own = state.local();
  const int other_size = state.inter() ? state.team().size() : 0;
  return {executor, own.team().size(), own.team().rank(), &own.spread(), other_size, provider};
}

[[gnu::always_inline]] inline void throw_if_failed(Runner& runner) {
  if (const auto error = runner.take_error()) [[unlikely]]
    throw Error(*error);
}

// Takes the steps of a plan as far as it can without waiting, and again each time a transfer ends.
class PlannedRequest final : public Request, private Task {
 public:
  PlannedRequest(TeamState& state, Operation operation, Form form)
      : Task(state.team().engine()),
        own_(state.local().team()),
        other_(state.team()),
        plan_(own_.blocks()),
        runner_(form == Form::persistent ? reserve_routes(state) : join_laps(state), {}, this) {
    operation(whole_subteam(plan_, state));
    plan_.trim();
    if (plan_.exact()) runner_.demand_exact_lengths();
    if (form == Form::persistent) make_persistent();
  }

  void restart() override {
    next_ = 0;
    run();
  }

  Request* pending_part() override {
    Request* transfer = running_ ? nullptr : runner_.unfinished();
    return transfer != nullptr ? transfer : this;
  }

 private:
  // The communicator may be freed before the request is.
  Routes on_own_teams(int own_tag, int other_tag) const {
    return {Route{&own_, own_tag}, Route{&other_, other_tag}};
  }

  // One tag serves both sides, whose lanes differ.
  Routes reserve_routes(TeamState& state) {
    reserve_tag(state, reserved_);
    return on_own_teams(reserved_.tag, reserved_.tag);
  }

  Routes join_laps(TeamState& state) {
    laps_[0] = &state.local().coming_lap();
    if (state.inter()) laps_[1] = &state.coming_lap();
    const Routes drawn = draw_routes(state, Form::non_blocking);
    return on_own_teams(drawn[0].tag, drawn[1].tag);
  }

  bool waits_for_lap() {
    for (const Ref<TagLap>& lap : laps_) {
      if (!lap || lap->is_open()) [[likely]]
        continue;
      waiter_.task = this;
      lap->schedule_when_open(waiter_);
      return true;
    }
    return false;
  }

  bool calls_program() const override { return plan_.has_user_op(); }

  void run() override {
    // A user's reduction releases the lock. Whatever ends meanwhile is seen by the loop under way.
    if (running_ || done() || (next_ == 0 && waits_for_lap())) return;
    running_ = true;
    const std::vector<Plan::Step>& steps = plan_.steps();
    for (; next_ < steps.size(); ++next_) {
      if (steps[next_].kind == Plan::Step::Kind::end_round && runner_.unfinished() != nullptr)
        break;
      plan_.replay(steps[next_], runner_);
    }
    running_ = false;
    if (next_ < steps.size()) return;
    if (const auto error = runner_.take_error()) set_error(*error);
    for (Ref<TagLap>& lap : laps_) lap.reset();
    complete();
  }

  Team own_;
  Team other_;
  ReservedTag reserved_;
  std::array<Ref<TagLap>, 2> laps_;  // by Side
  TagLap::Waiter waiter_;
  Plan plan_;
  Runner runner_;  // goes first, since its transfers use the members above
  std::size_t next_ = 0;
  bool running_ = false;
};

// Between two groups, the first exchange brings the other group's tags and the second one's own.
std::vector<int> gather_reserved_tags(TeamState& state) {
  const int size = state.team().size();
  std::vector<int> tags;
  for (const ReservedTag& reserved : state.reserved_tags) tags.push_back(reserved.tag);
  for (int exchanges = state.inter() ? 2 : 1; exchanges > 0; --exchanges) {
    const Count own = std::ssize(tags);
    std::vector<Count> counts(size);
    run(state,
        Allgather{raw_bytes(&own, sizeof own), {Elements::of_bytes(counts.data()), sizeof own}});
    const PerRank<Count> starts = starts_of(size, [&](int rank) { return counts[rank]; });
    tags.resize(own + starts.back());
    const Elements list{tags.data(), &predefined(Basic::int_)};
    const PerRank<Data> theirs = list_pieces({list.at(own), list.type}, Pieces(starts), size);
    run(state, Allgather{list.slice(0, own), Blocks(theirs)});
    std::ranges::sort(tags);
    tags.erase(std::ranges::unique(tags).begin(), tags.end());
  }
  tags.shrink_to_fit();
  return tags;
}

}  // namespace

// Persistent operations start in any order and each rank frees them when it likes, so no rank can
// tell alone which tags are free.
void reserve_tag(TeamState& state, ReservedTag& reserved) {
  do {
    const std::uint64_t drawn = state.started(Form::persistent);
    if (drawn > 0 && drawn % TeamState::tags_in_range == 0) {
      state.reserved_at_wrap = gather_reserved_tags(state);
    }
    reserved.tag = state.next_tag(Form::persistent);
  } while (std::ranges::binary_search(state.reserved_at_wrap, reserved.tag));
  state.reserved_tags.push_back(reserved);
}

void run(TeamState& state, Operation operation) {
  Runner::Stack stack;
  const Routes routes = draw_routes(state, Form::blocking);
  Runner runner(routes, stack.bytes);
  shm::Provider& provider = state.local().provider();
  provider.set_tag(routes.front().tag);
  operation(whole_subteam(runner, state, &provider));
  throw_if_failed(runner);
}

// A flat round costs less than choosing it. These two run the row that the table would choose.
void run(TeamState& state, const Barrier& call) {
  shm::ShmTeam* flat = state.provider().flat_team();
  if (flat == nullptr) return run(state, Operation(call));
  shm::flat_barrier(*flat, state.next_tag(Form::blocking));
}

void run(TeamState& state, const Allreduce& call) {
  shm::ShmTeam* flat = state.provider().flat_team();
  if (flat == nullptr || !shm::fits_flat(call, state.team().size())) {
    return run(state, Operation(call));
  }
  shm::flat_allreduce(*flat, state.next_tag(Form::blocking), call);
}

void run(TeamState& state, const Bcast& call) {
  if (!try_as_pair(state, call)) run(state, Operation(call));
}

void run(TeamState& state, const Reduce& call) {
  if (!try_as_pair(state, call)) run(state, Operation(call));
}

void run_among(const Team& team, std::span<const int> members, int tag, Operation operation) {
  Runner::Stack stack;
  Runner runner({Route{&team, tag}, Route{}}, stack.bytes);
  // No death closes this lane, so a rank that has lost a partner passes that on in empty messages.
  runner.demand_exact_lengths();
  operation(Subteam(runner, team.size(), team.rank()).among(members));
  const auto error = runner.take_error();
  if (error && error->error_class() == ErrorClass::not_same &&
      team.engine().config().tolerates_failures)
    fail(ErrorClass::proc_failed, "a member of the group has failed");
  if (error) throw Error(*error);
}

std::unique_ptr<Request> start(TeamState& state, Operation operation) {
  std::unique_ptr<PlannedRequest> request(new (state.team().blocks())
                                              PlannedRequest(state, operation, Form::non_blocking));
  request->restart();
  return request;
}

std::unique_ptr<Request> prepare(TeamState& state, Operation operation) {
  return std::make_unique<PlannedRequest>(state, operation, Form::persistent);
}

}  // namespace weft::coll
