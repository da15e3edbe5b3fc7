#include "core/comm/comm.hpp"

#include <algorithm>
#include <array>
#include <string_view>

#include "core/coll/recovery/recovery.hpp"
#include "core/comm/hints.hpp"
#include "core/comm/process_topology.hpp"

namespace weft {
namespace {

// Promises that the program may make. No fast path needs them, so they are only remembered.
constexpr std::array<std::string_view, 5> assertions{
    "mpi_assert_no_any_tag", "mpi_assert_no_any_source", "mpi_assert_exact_length",
    "mpi_assert_allow_overtaking", "mpi_assert_strict_persistent_collective_ordering"};

Team team_of(const Ref<Context>& context, int rank, const Side& side) {
  return {context, Lane::user, side.group->peers(), side.ids, rank};
}

}  // namespace

Comm::Comm(Process& process, const Ref<Context>& context, int rank, Side local, Side remote)
    : process_(process),
      team_(team_of(context, rank, remote.group ? remote : local)),
      local_(std::move(local)),
      remote_(std::move(remote)) {
  start_collectives(context);
  ++process_.communicators;
}

Comm::~Comm() {
  leave_context();
  --process_.communicators;
}

void Comm::leave_context() {
  Context& context = team_.context();
  if (context.owner != this) return;
  context.owner = nullptr;
  context.on_closure = nullptr;
  process_.recovery->release(context);
}

// Turns off the fast paths, which do not ask the context.
void Comm::note_closure() {
  collectives_->local().provider().withdraw_flat_team();
  if (team_.context().revoked()) open_destinations_ = 0;
}

void Comm::start_collectives(const Ref<Context>& context) {
  context->set_members(group().peers(), remote_group().peers());
  if (inter()) {
    collectives_.emplace(team_, team_of(context, rank(), local_));
  } else {
    collectives_.emplace(team_);
  }
  open_destinations_ = team_.size();
  // A pending duplicate only borrows the job's context.
  if (context == &process_.job_team.context()) return;
  context->owner = this;
  context->on_closure = [this] { note_closure(); };
  context->note_change();
}

void Comm::connect(const Ref<Context>& context, Ref<const ContextIds> local_ids,
                   Ref<const ContextIds> remote_ids) {
  connect(context, rank(), {local_.group, std::move(local_ids)},
          {remote_.group, std::move(remote_ids)});
}

void Comm::connect(const Ref<Context>& context, int rank, Side local, Side remote) {
  leave_context();
  local_ = std::move(local);
  remote_ = std::move(remote);
  team_ = team_of(context, rank, inter() ? remote_ : local_);
  start_collectives(context);
}

void Comm::require_intra() const {
  if (inter()) fail(ErrorClass::comm, "this call does not take an intercommunicator");
}

void Comm::require_inter() const {
  if (!inter()) fail(ErrorClass::comm, "this call takes an intercommunicator only");
}

Hints Comm::hints() const {
  Hints hints;
  for (const std::string_view key : assertions) hints.set(key, "false");
  report_memory_kinds(hints);
  for (const auto& [key, value] : hints_.entries()) hints.set(key, value);
  return hints;
}

void Comm::set_hints(const Hints& hints) {
  for (const std::string_view key : assertions) {
    const auto value = find_word(hints, key);
    if (value == "true" || value == "false") hints_.set(key, *value);
  }
  constexpr std::string_view kinds_key = "mpi_assert_memory_alloc_kinds";
  const auto kinds = find_word(hints, kinds_key);
  if (kinds && supports_memory_kinds(*kinds)) hints_.set(kinds_key, *kinds);
}

void Comm::set_topology(const ProcessTopology* topology) { topology_ = topology; }

const Neighbours& Comm::neighbours() const {
  if (!topology_) fail(ErrorClass::topology, "the communicator has no topology");
  return topology_->neighbours;
}

void Comm::close() {
  attributes_.clear(*this);
  send_buffer.reset();
}

Likeness compare(const Comm& left, const Comm& right) {
  if (&left == &right) return Likeness::identical;
  if (left.inter() != right.inter()) return Likeness::unequal;
  return std::max({Likeness::congruent, compare(left.group(), right.group()),
                   compare(left.remote_group(), right.remote_group())});
}

}  // namespace weft
