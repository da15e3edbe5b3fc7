#include "core/p2p/match/context.hpp"

#include "core/p2p/match/context_table.hpp"

namespace weft {
namespace {

bool matches_for_any(const ExternalMatcher& external, const PeerList& peers) {
  for (int rank = 0; rank < peers.size(); ++rank) {
    if (external.matches_for(peers[rank])) return true;
  }
  return false;
}

}  // namespace

Context::Context(Engine& engine, ContextTable& table, BlockAllocator& blocks)
    : engine_(engine),
      table_(table),
      blocks_(blocks),
      matchers_(std::make_unique<Matcher[]>(lane_count)),
      id_(table.add(*this, matchers_.get())) {}

Context::~Context() {
  table_.remove(id_);
  for (Matcher& lane : std::span(matchers_.get(), lane_count)) lane.drop_messages();
}

Matcher& Context::matcher(Lane lane) const { return matchers_[static_cast<std::size_t>(lane)]; }

void Context::set_members(const Ref<const PeerList>& local, const Ref<const PeerList>& remote) {
  if (local_) return;
  local_ = local;
  remote_ = remote;
  if (ExternalMatcher* external = table_.external();
      external && (matches_for_any(*external, *remote) || matches_for_any(*external, *local))) {
    for (unsigned lane = 0; lane < lane_count; ++lane) {
      matchers_[lane].external = external;
      matchers_[lane].name_senders(*partners(static_cast<Lane>(lane)));
    }
  }
  if (!table_.has_losses()) return;
  for (const PeerList* side : {local.get(), remote.get()}) {
    for (int rank = 0; rank < side->size(); ++rank) {
      if (const Loss* loss = table_.loss_of((*side)[rank])) note_loss((*side)[rank], *loss);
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
  matcher(Lane::user).drop_messages();
}

void Context::note_loss(PeerId peer, const Loss& loss) {
  if (!local_) return;
  const bool source = remote_->rank_of(peer) >= 0;
  if (!source && local_->rank_of(peer) < 0) return;
  if (!loss.orderly && !closure_) close(loss.cause);
  if (!loss.orderly && source && !dead_source_) dead_source_ = std::make_unique<Error>(loss.cause);
  fail_doomed_receives();
}

void Context::fail_doomed_receives() {
  for (unsigned index = 0; index < lane_count; ++index) {
    const auto lane = static_cast<Lane>(index);
    Matcher& queues = matcher(lane);
    queues.trouble(closure(lane) != nullptr);
    if (queues.closed()) queues.drop_messages();
    if (queues.closed() && queues.external != nullptr) queues.external->close(queues.address);
    for (PostedReceive* receive : queues.posted()) {
      if (const Error* cause = obstacle(lane, receive->pattern.source)) {
        queues.withdraw(*receive);
        receive->end_unmatched(cause);
      }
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
      if (table_.loss_of(sources[source]) == nullptr) return nullptr;
    }
  }
  const Loss* loss = table_.loss_of(sources[source]);
  return loss != nullptr ? &loss->cause : nullptr;
}

}  // namespace weft
