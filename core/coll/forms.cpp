#include "core/coll/forms.hpp"

#include "core/coll/pair.hpp"
#include "core/coll/plan.hpp"
#include "core/coll/runner.hpp"
#include "core/coll/shm_collective.hpp"

namespace weft::coll {
namespace {

// Each side has its own running number, since one group may use its local collectives alone.
[[gnu::always_inline]] inline Routes draw_routes(Collectives& collectives, Form form) {
  const auto draw = [&](Collectives& side) { return Route{&side.team(), side.next_tag(form)}; };
  return {draw(collectives.local()), collectives.inter() ? draw(collectives) : Route{}};
}

[[gnu::always_inline]] inline Subteam whole_subteam(Executor& executor, Collectives& collectives) {
  Collectives& own = collectives.local();
  const int other_size = collectives.inter() ? collectives.team().size() : 0;
  return {executor, own.team().size(), own.team().rank(), &own.spread(), other_size};
}

[[gnu::always_inline]] inline void throw_if_failed(Runner& runner) {
  if (const auto error = runner.take_error()) [[unlikely]]
    throw Error(*error);
}

// Takes the steps of a plan as far as it can without waiting, and again each time a transfer ends.
class PlannedRequest final : public Request, private Task {
 public:
  PlannedRequest(Collectives& collectives, Operation operation, Form form)
      : Task(collectives.team().engine()),
        own_(collectives.local().team()),
        other_(collectives.team()),
        plan_(own_.blocks()),
        runner_(form == Form::persistent ? reserve_routes(collectives) : join_laps(collectives), {},
                this) {
    operation(whole_subteam(plan_, collectives));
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
  Routes reserve_routes(Collectives& collectives) {
    collectives.reserve_tag(reserved_);
    return on_own_teams(reserved_.tag, reserved_.tag);
  }

  Routes join_laps(Collectives& collectives) {
    laps_[0] = &collectives.local().coming_lap();
    if (collectives.inter()) laps_[1] = &collectives.coming_lap();
    const Routes drawn = draw_routes(collectives, Form::non_blocking);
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

}  // namespace

void run(Collectives& collectives, Operation operation) {
  Runner::Stack stack;
  Runner runner(draw_routes(collectives, Form::blocking), stack.bytes);
  operation(whole_subteam(runner, collectives));
  throw_if_failed(runner);
}

void run(Collectives& collectives, const Barrier& call) {
  ShmCollective* shm_collective = collectives.shm_collective();
  if (shm_collective == nullptr) return run(collectives, Operation(call));
  shm_collective->barrier(collectives.next_tag(Form::blocking));
}

void run(Collectives& collectives, const Allreduce& call) {
  ShmCollective* shm_collective = ShmCollective::serves(call, collectives.team().size())
                                      ? collectives.shm_collective()
                                      : nullptr;
  if (shm_collective == nullptr) return run(collectives, Operation(call));
  shm_collective->allreduce(collectives.next_tag(Form::blocking), call);
}

void run(Collectives& collectives, const Bcast& call) {
  if (!try_as_pair(collectives, call)) run(collectives, Operation(call));
}

void run(Collectives& collectives, const Reduce& call) {
  if (!try_as_pair(collectives, call)) run(collectives, Operation(call));
}

void run_among(const Team& team, std::span<const int> members, int tag, Operation operation) {
  Runner::Stack stack;
  Runner runner({Route{&team, tag}, Route{}}, stack.bytes);
  operation(Subteam(runner, team.size(), team.rank()).among(members));
  throw_if_failed(runner);
}

std::unique_ptr<Request> start(Collectives& collectives, Operation operation) {
  std::unique_ptr<PlannedRequest> request(
      new (collectives.team().blocks()) PlannedRequest(collectives, operation, Form::non_blocking));
  request->restart();
  return request;
}

std::unique_ptr<Request> prepare(Collectives& collectives, Operation operation) {
  return std::make_unique<PlannedRequest>(collectives, operation, Form::persistent);
}

}  // namespace weft::coll
