#include "core/p2p/match/context.hpp"

#include "core/p2p/match/matcher.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/p2p/protocol/tagged/tagged_protocol.hpp"

namespace weft {

Ref<Context> Context::open(Engine& engine) {
  // A tagged transport may still hold a message for the id's earlier context.
  if (engine.offload() != nullptr && engine.contexts().has_no_fresh_id()) {
    engine.offload()->inbox().sweep(PollDepth::thorough);
  }
  return engine.contexts().full() ? nullptr : new Context(engine);
}

Context::Context(Engine& engine)
    : engine_(engine),
      matchers_(std::make_unique<Matcher[]>(lane_count)),
      id_(engine.contexts().add(*this, matchers_.get())) {}

Context::~Context() {
  engine_.contexts().remove(id_);
  if (TaggedProtocol* offload = engine_.offload()) offload->inbox().tidy();
  for (Matcher& lane : std::span(matchers_.get(), lane_count)) drop_messages(lane);
}

void Context::drop_messages(Matcher& lane) {
  while (UnexpectedMessage* message = lane.find_message(any_source, any_tag)) {
    lane.remove(*message);
    message->drop();
  }
}

Matcher& Context::matcher(Lane lane) const { return matchers_[static_cast<std::size_t>(lane)]; }

void Context::set_members(const Ref<const PeerList>& local, const Ref<const PeerList>& remote) {
  if (local_) return;
  local_ = local;
  remote_ = remote;
  for (unsigned lane = 0; lane < lane_count; ++lane) {
    matchers_[lane].name_claimed_senders(*partners(static_cast<Lane>(lane)));
  }
  if (!engine_.has_losses()) return;
  for (const PeerList* side : {local.get(), remote.get()}) {
    for (int rank = 0; rank < side->size(); ++rank) {
      if (const Endpoint* lost = engine_.if_lost((*side)[rank])) note_loss(*lost);
    }
  }
}

void Context::close(const Error& cause) {
  closure_ = std::make_unique<Error>(cause);
  closed_ = true;
}

void Context::make_bare(const Error& refusal) {
  bare_ = true;
  close(refusal);
  fail_doomed_receives();
}

void Context::refuse_unreceived() const {
  matcher(Lane::user).trouble(true);
  drop_messages(matcher(Lane::user));
}

void Context::note_loss(const Endpoint& endpoint) {
  if (!local_) return;
  const bool source = remote_->rank_of(endpoint.peer) >= 0;
  if (!source && local_->rank_of(endpoint.peer) < 0) return;
  if (!endpoint.left && !closure_) close(*endpoint.loss);
  if (!endpoint.left && source && !dead_source_)
    dead_source_ = std::make_unique<Error>(*endpoint.loss);
  fail_doomed_receives();
}

void Context::fail_doomed_receives() {
  for (unsigned index = 0; index < lane_count; ++index) {
    const auto lane = static_cast<Lane>(index);
    Matcher& queues = matcher(lane);
    queues.trouble(closure(lane) != nullptr);
    if (queues.closed()) drop_messages(queues);
    if (TaggedProtocol* offload = engine_.offload();
        offload != nullptr && closure(lane) != nullptr) {
      offload->close(id_ | index);
    }
    for (Receive* receive : queues.posted()) {
      if (const Error* cause = obstacle(lane, receive->status().source)) receive->give_up(*cause);
    }
  }
}

const Error* Context::closure(Lane lane) const {
  return is_collective(lane) || (bare_ && lane != Lane::user) ? closure_.get() : nullptr;
}

const Error* Context::obstacle(Lane lane, int source) const {
  if (const Error* cause = closure(lane)) return cause;
  const PeerList& sources = *partners(lane);
  if (source == any_source) {
    if (dead_source_) return dead_source_.get();
    // A wildcard is in vain only once every source has left.
    for (source = sources.size() - 1; source > 0; --source) {
      if (engine_.if_lost(sources[source]) == nullptr) return nullptr;
    }
  }
  const Endpoint* lost = engine_.if_lost(sources[source]);
  return lost != nullptr ? lost->loss.get() : nullptr;
}

}  // namespace weft
