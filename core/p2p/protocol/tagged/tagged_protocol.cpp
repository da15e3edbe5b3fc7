#include "core/p2p/protocol/tagged/tagged_protocol.hpp"

#include "core/base/log.hpp"
#include "core/base/settings.hpp"

namespace weft::tagged {

// Receives notices from every peer.
class TaggedProtocol::Listener final : public ReceiveOperation {
 public:
  explicit Listener(TaggedProtocol& protocol) : protocol_(protocol), fabric_(protocol.fabric_) {}

  bool begin() override {
    return fabric_.transport->post(std::nullopt, {.tag = fabric_.layout.notice_tag()},
                                   std::as_writable_bytes(std::span(&notice_, 1)), *this);
  }

  void finish(const Outcome& outcome) override {
    const Notice notice = notice_;
    const auto from = static_cast<PeerId>(outcome.label.data);
    protocol_.queue_.begin(*this);
    if (outcome.kind == Outcome::Kind::cancelled) return;  // Its sender has gone.
    if (outcome.kind != Outcome::Kind::done || outcome.bytes != sizeof notice ||
        !fabric_.transport->carries(from)) {
      fail(ErrorClass::other, "{} gave a damaged notice: {} bytes from process {}. {}",
           fabric_.transport->provider(), outcome.bytes, from, outcome.cause);
    }
    TaggedEndpoint& sender = fabric_.endpoint(from);
    if (notice.signal.is_counted()) ++sender.arrived;
    if (sender.loss == nullptr) protocol_.hear(sender, notice);
  }

 private:
  TaggedProtocol& protocol_;
  Fabric& fabric_;
  Notice notice_{};
};

TaggedProtocol::TaggedProtocol(EndpointTable& endpoints, std::unique_ptr<TaggedTransport> transport)
    : fabric_(endpoints, std::move(transport)) {
  endpoints.add(*this);
  endpoints.contexts.use(matcher_, fabric_.layout.context_mask());
  constexpr std::size_t listener_count = 4;
  while (listeners_.size() < listener_count) {
    queue_.begin(*listeners_.emplace_back(std::make_unique<Listener>(*this)));
  }
}

TaggedProtocol::~TaggedProtocol() = default;

std::unique_ptr<Endpoint> TaggedProtocol::open(PeerId peer) {
  if (!fabric_.transport->carries(peer)) return nullptr;
  const Limits& limits = fabric_.endpoints.config.limits;
  auto endpoint = std::make_unique<TaggedEndpoint>(*this, peer, limits);
  endpoint->credit.add(limits.first_allowance);
  endpoint->route = name();
  fabric_.peers.push_back(endpoint.get());
  if (settings().verbose) {
    log("reaches rank {} over {} ({})", peer, name(), fabric_.transport->provider());
  }
  return endpoint;
}

void TaggedProtocol::cancel(Endpoint& /*to*/, Send& send) {
  // If the send is over, its receiver may have left, and would never answer.
  while (!send.done() && fabric_.transport->poll()) {
  }
  if (!send.done()) Sender::cancel(send);
}

bool TaggedProtocol::poll(PollDepth depth) {
  TaggedTransport& transport = *fabric_.transport;
  bool moved = transport.poll();
  // A transport takes in only so much at a time. Each claim would walk past the notices left in it.
  while (moved && (depth == PollDepth::thorough || !after_claims_.empty()) && transport.poll()) {
  }
  moved = matcher_.poll(depth, moved);
  if (!fabric_.claims_due && (!after_claims_.empty() || !fabric_.failed.empty())) {
    follow_up_claims();
    moved = true;
  }
  if (sender_.has_backlog()) moved |= sender_.push();
  if (abandonment_due_ && !moved && fabric_.endpoints.config.now() >= *abandonment_due_)
      [[unlikely]] {
    abandon_receives();
    moved = true;
  }
  liveness_.note_poll(depth, asleep_);
  if (asleep_ && depth == PollDepth::thorough) {
    transport.prepare_sleep(
        std::max({matcher_.urgency(), sender_.has_backlog() ? Urgency::retries : Urgency::arrivals,
                  sender_.counts().bulk > 0 ? Urgency::bulk : Urgency::arrivals}),
        !fabric_.endpoints.config.oversubscribed() && !fabric_.endpoints.host.in_background());
  }
  return moved;
}

void TaggedProtocol::follow_up_claims() {
  for (const auto& [from, notice] : std::exchange(after_claims_, {})) {
    if (notice.kind == Notice::Kind::claim) {
      sender_.notify(*from, {.kind = Notice::Kind::claimed, .count = notice.count});
    } else {
      sender_.notify(*from, {.kind = Notice::Kind::cancelled,
                             .number = notice.number,
                             .count = matcher_.take_back(*from, notice) ? 1U : 0U});
    }
  }
  for (const TaggedEndpoint* peer : std::exchange(fabric_.failed, {})) {
    fabric_.endpoints.lose(peer->peer, peer->failure->what());
  }
}

int TaggedProtocol::begin_sleep() {
  asleep_ = true;
  return fabric_.transport->sleep_descriptor();
}

void TaggedProtocol::hear(TaggedEndpoint& from, const Notice& notice) {
  switch (notice.kind) {
    case Notice::Kind::taken:
    case Notice::Kind::cancelled:
      return Sender::hear_answer(from, notice);
    case Notice::Kind::cancel:
    case Notice::Kind::claim:
      after_claims_.emplace_back(&from, notice);
      return matcher_.claim_all_soon();
    case Notice::Kind::claimed:
      from.claimed = std::max(from.claimed, notice.count);
      sender_.push(from);
      return;
    case Notice::Kind::receipt:
      ++from.receipts_seen;
      sender_.note_connection(from);
      from.credit.add(notice.bytes);
      from.confirmed = std::max(from.confirmed, notice.count);
      from.said_starved = false;
      sender_.push(from);
      return;
    case Notice::Kind::starved:
      if (notice.count != from.receipts_sent) return;  // More credit is on its way.
      matcher_.claim_all_soon();  // Messages for closed contexts hold credit until then.
      return fabric_.endpoints.note_starvation(from);
    case Notice::Kind::query:
      if (notice.count > from.acknowledged) send_receipt(from, notice.count);
      return;
    case Notice::Kind::signal:
      return fabric_.endpoints.host.hear(from.peer, notice.signal);
  }
  fail(ErrorClass::intern, "process {} sent a notice of an unknown kind", from.peer);
}

void TaggedProtocol::return_credit(Endpoint& endpoint) {
  send_receipt(as_tagged(endpoint), as_tagged(endpoint).received);
}

void TaggedProtocol::send_receipt(TaggedEndpoint& to, std::uint64_t count) {
  ++to.receipts_sent;
  to.acknowledged = std::max(to.acknowledged, count);
  to.starving_hook.unlink();
  sender_.notify(
      to,
      {.kind = Notice::Kind::receipt, .bytes = to.credit.take_owed(), .count = to.acknowledged});
}

void TaggedProtocol::lose(Endpoint& endpoint) {
  Sender::lose(as_tagged(endpoint));
  sender_.note_connection(as_tagged(endpoint));
  as_tagged(endpoint).streams.for_each([](Stream& stream) { stream.give_up(); });
  for (Fetch& fetch : as_tagged(endpoint).fetches) static_cast<Claim&>(fetch).give_up();
  fabric_.end_rma_with(endpoint);
  constexpr std::chrono::milliseconds time_for_last_bytes{100};
  if (const EngineConfig& config = fabric_.endpoints.config; config.tolerates_failures)
    abandonment_due_ = config.now() + time_for_last_bytes;
}

// A provider may keep for ever a receive whose sender died in the middle of its message. All that
// the sender had sent has come by now, so the provider writes no more to the buffer.
void TaggedProtocol::abandon_receives() {
  abandonment_due_.reset();
  matcher_.abandon_lost();
  for (TaggedEndpoint* peer : std::vector(fabric_.peers)) {
    if (peer->loss == nullptr) continue;
    peer->streams.for_each([](Stream& stream) { stream.abandon(); });
    while (!peer->fetches.empty()) static_cast<Claim&>(peer->fetches.front()).abandon();
  }
}

void TaggedProtocol::add_to(Census& census) const {
  const Sender::Counts& counts = sender_.counts();
  census.open_sends += counts.messages;
  census.waiting_sends += counts.starved;
  census.is_moving |= counts.undelivered > 0 || fabric_.bytes_in_rma() > 0;
  census.unconfirmed += counts.bulk - queue_.held_bulk;
  census.receipts_owed += counts.receipts;
  for (const TaggedEndpoint* peer : fabric_.peers) {
    census.sent += peer->transmitted;
    if (census.counts(peer->peer)) census.in_flight += peer->transmitted - peer->arrived;
    census.waiting_sends += peer->numbered.size();
    census.receipts_awaited += peer->loss == nullptr && peer->confirmed < peer->sent ? 1 : 0;
  }
}

bool TaggedProtocol::leave(bool after_barrier) {
  if (settings().verbose) {
    log("{} matched {} messages; {} were claimed from it; {} came in pieces",
        fabric_.transport->provider(), queue_.matched, queue_.claimed, queue_.announced);
  }
  // A barrier shows that the peers have everything. But one may have yet to post its receive for
  // the barrier's last message.
  const bool needs_receipts = !after_barrier || fabric_.limits.connects_to_receive;
  for (TaggedEndpoint* peer : fabric_.peers) {
    if (!needs_receipts) {
      peer->confirmed = peer->sent;
      continue;
    }
    if (peer->received > peer->acknowledged) return_credit(*peer);
    if (peer->sent > peer->confirmed) {
      sender_.notify(*peer, {.kind = Notice::Kind::query, .count = peer->sent});
    }
  }
  return needs_receipts;
}

}  // namespace weft::tagged
