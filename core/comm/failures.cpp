#include "core/comm/failures.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include "core/coll/recovery/recovery.hpp"
#include "core/comm/exchange.hpp"
#include "core/transport/failure_detector.hpp"

namespace weft {
namespace {

Context& recoverable_context(const Comm& comm) {
  Context& context = comm.team().context();
  if (context.bare()) throw Error(*context.closure(Lane::collective));
  if (context.owner != &comm) fail(ErrorClass::comm, "the communicator is still being made");
  return context;
}

Ref<Group> group_of_members(const Comm& comm, std::vector<PeerId> peers) {
  return make_ref<Group>(make_ref<PeerList>(std::move(peers), &comm.job().external_peers()),
                         comm.session());
}

class FlagAgreement final : public AgreementRequest {
 public:
  explicit FlagAgreement(int& result) : result_(result) { flag = result; }

 private:
  void conclude(Outcome outcome) override {
    result_ = outcome.flag;
    if (outcome.failure) set_error(*outcome.failure);
    complete();
  }

  int& result_;
};

class SurvivorsBarrier final : public AgreementRequest {
  void conclude(Outcome /*outcome*/) override { complete(); }
};

// One agreement gives both the survivors and their contexts. Until it ends, the new communicator
// has its parent's groups and is in the job's context.
class Shrinking final : public AgreementRequest {
 public:
  explicit Shrinking(Comm& parent)
      : context_(open_context(parent.process())), comm_(make_stand_in(parent)) {
    comm_->set_topology(nullptr);
    new_context = id_of(context_);
    Context& old = recoverable_context(parent);
    poll(parent.engine());  // A provider's error comes a poll before the loss of its peer.
    parent.process().recovery->start(old, *this);
  }

  const Ref<Comm>& comm() const { return comm_; }
  bool has_no_partner() const { return has_no_partner_; }

 private:
  Side side_of(Survivors survivors) const {
    if (survivors.peers.empty()) return {};
    return {group_of_members(*comm_, std::move(survivors.peers)),
            checked_ids(std::move(survivors.contexts))};
  }

  void conclude(Outcome outcome) override {
    try {
      Side local = side_of(std::move(outcome.local));
      Side remote = side_of(std::move(outcome.remote));
      const int rank = local.group ? local.group->rank_of(comm_->job().self()) : undefined;
      if (rank == undefined)
        fail(ErrorClass::other, "the other members take this process for dead");
      has_no_partner_ = comm_->inter() && !remote.group;
      if (has_no_partner_) fail(ErrorClass::comm, "the remote group has no survivor");
      comm_->connect(context_, rank, std::move(local), std::move(remote));
    } catch (const Error& error) {
      set_error(error);
    }
    complete();
  }

  Ref<Context> context_;
  Ref<Comm> comm_;
  bool has_no_partner_ = false;
};

}  // namespace

void revoke(Comm& comm) { comm.process().recovery->revoke(recoverable_context(comm)); }

Ref<Group> failed_group(const Comm& comm, int most) {
  std::vector<PeerId> peers = comm.team().context().failed();
  peers.resize(std::min<std::size_t>(peers.size(), most));
  return group_of_members(comm, std::move(peers));
}

std::unique_ptr<Request> start_agreement(Comm& comm, int& flag) {
  auto request = std::make_unique<FlagAgreement>(flag);
  comm.process().recovery->start(recoverable_context(comm), *request);
  return request;
}

void agree(Comm& comm, int& flag) {
  FlagAgreement request(flag);
  comm.process().recovery->start(recoverable_context(comm), request);
  finish(comm.engine(), request);
}

Ref<Comm> shrink(Comm& comm) {
  Shrinking request(comm);  // NOLINT(misc-const-correctness): progress changes it
  wait(comm.engine(), request);
  if (request.has_no_partner()) return nullptr;
  finish(comm.engine(), request);
  return request.comm();
}

PendingDuplicate start_shrink(Comm& comm) {
  auto request = std::make_unique<Shrinking>(comm);
  const Ref<Comm> shrunk = request->comm();
  return {shrunk, std::move(request)};
}

void await_survivors(Comm& comm) {
  if (!comm.engine().config().tolerates_failures) return comm.collectives().barrier();
  SurvivorsBarrier request;
  comm.process().recovery->start(comm.team().context(), request);
  wait(comm.engine(), request);
}

// A rank that has left this agreement is no longer in MPI to answer for it, so the detector tells
// those whose parents have died that it is over.
void await_surviving_ranks(Process& process) {
  FailureDetector* detector = process.engine.failure_detector();
  auto request = std::make_unique<SurvivorsBarrier>();
  process.recovery->start(process.job_team.context(), *request);
  wait_until(process.engine, [&] { return request->done() || detector->has_finalized(); });
  request.release()->abandon();
  detector->announce_finalize();
}

void end_recovery(Comm& comm) {
  Recovery& recovery = *comm.process().recovery;
  Context& context = comm.team().context();
  recovery.release(context);
  wait_until(comm.engine(), [&] { return !recovery.has_state(context.id()); });
}

void end_recovery(Process& process, Model model) {
  for (Context* context : process.engine.contexts()) {
    const auto* comm = static_cast<const Comm*>(context->owner);
    if (comm != nullptr && (comm->session() == nullptr) == (model == Model::world))
      process.recovery->release(*context);
  }
  wait_until(process.engine, [&] { return !process.recovery->is_closing(); });
}

std::optional<Membership> membership_of(const Process& process, const Context& context) {
  if (&context == &process.job_team.context()) return Membership{process.job_team};
  auto* comm = static_cast<Comm*>(context.owner);
  if (comm == nullptr) return std::nullopt;
  Membership membership{comm->collectives().local().team()};
  if (comm->inter()) {
    membership.remote = comm->team();
    membership.local_is_first = process.job.name_of(comm->group().peer(0)) <
                                process.job.name_of(comm->remote_group().peer(0));
  } else if (comm->collectives().spread().oversubscribed) {
    membership.radix = Membership::oversubscribed_radix;
  }
  return membership;
}

}  // namespace weft
