#include "core/p2p/match/context.hpp"

#include <algorithm>
#include <utility>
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
  note_change();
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
  close_if_failed();
}

void Context::close(const Error& cause) {
  closure_ = std::make_unique<Error>(cause);
  closed_ = true;
  if (on_closure) on_closure();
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
  if (remote_->rank_of(peer) < 0 && local_->rank_of(peer) < 0) return;
  if (!loss.orderly && std::ranges::count(failed_, peer) == 0) failed_.push_back(peer);
  if (!loss.orderly && !closure_ && !table_.tolerates_failures) close(loss.cause);
  fail_doomed_receives();
}

void Context::close_if_failed() {
  const Error* cause = failure();
  if (cause == nullptr || closure_) return;
  close(*cause);
  enforce_closure();
}

void Context::close_if_failure(const Error& error) {
  if (error.error_class() != ErrorClass::proc_failed || closure_) return;
  close(error);
  enforce_closure();
}

void Context::revoke() {
  if (std::exchange(revoked_, true)) return;
  for (Matcher& lane : std::span(matchers_.get(), lane_count)) lane.refuse();
  close(table_.revocation);
  enforce_closure();
}

void Context::enforce_closure() {
  fail_doomed_receives();
  if (ExternalMatcher* external = table_.external()) external->note_losses();
}

const Error* Context::failure() const {
  const Loss* loss = failed_.empty() ? nullptr : table_.loss_of(failed_.front());
  return loss != nullptr ? &loss->cause : nullptr;
}

void Context::acknowledge(int count) {
  acknowledged_ = std::clamp(count, acknowledged_, static_cast<int>(failed_.size()));
}

const Error* Context::unacknowledged_failure() const {
  for (const PeerId peer : std::span(failed_).subspan(acknowledged_)) {
    const Loss* loss = table_.loss_of(peer);
    if (loss != nullptr && remote_->rank_of(peer) >= 0) return &loss->cause;
  }
  return nullptr;
}

void Context::note_change() {
  if (on_change) std::exchange(on_change, nullptr)();
}

void Context::fail_doomed_receives() {
  for (unsigned index = 0; index < lane_count; ++index) {
    const auto lane = static_cast<Lane>(index);
    Matcher& queues = matcher(lane);
    queues.trouble(closure(lane) != nullptr);
    if (queues.closed()) queues.drop_messages();
    if (queues.closed() && queues.external != nullptr) queues.external->close(queues.address);
    for (PostedReceive* receive : queues.posted()) {
      if (const Error* cause = obstacle(lane, receive->pattern.source, receive->stays_posted())) {
        queues.withdraw(*receive);
        receive->end_unmatched(cause);
      }
    }
  }
}

const Error* Context::closure(Lane lane) const {
  return is_collective(lane) || revoked_ || (bare_ && lane != Lane::user) ? closure_.get()
                                                                          : nullptr;
}

const Error* Context::obstacle(Lane lane, int source, bool stays_posted) const {
  if (const Error* cause = closure(lane)) return cause;
  const PeerList& sources = *partners(lane);
  if (source == any_source) {
    if (const Error* cause = unacknowledged_failure())
      return stays_posted && table_.tolerates_failures ? nullptr : cause;
    // A wildcard is in vain only once every source has left.
    for (source = sources.size() - 1; source > 0; --source) {
      if (table_.loss_of(sources[source]) == nullptr) return nullptr;
    }
  }
  const Loss* loss = table_.loss_of(sources[source]);
  return loss != nullptr ? &loss->cause : nullptr;
}

}  // namespace weft
