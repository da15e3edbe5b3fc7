#include "core/p2p/protocol/tagged/tagged_protocol.hpp"

#include "core/base/log.hpp"
#include "core/base/settings.hpp"
#include "core/p2p/progress/engine.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

constexpr int listener_count = 4;
// A peer that needed no last receipt may have gone, and then no provider says so.
constexpr Clock::duration time_for_last_receipts = 2s;

}  // namespace

// Receives notices from every peer.
class TaggedProtocol::Listener final : public ReceiveOperation {
 public:
  explicit Listener(TaggedProtocol& offload) : offload_(offload) {}

  bool begin() override {
    return offload_.transport_->post(std::nullopt, {.tag = offload_.layout_.notice_tag()},
                                     std::as_writable_bytes(std::span(&notice_, 1)), *this);
  }

  void finish(const Outcome& outcome) override {
    const Notice notice = notice_;
    const auto from = static_cast<PeerId>(outcome.label.data);
    offload_.inbox_.begin(*this);
    if (outcome.kind == Outcome::Kind::cancelled) return;  // Its sender has gone.
    if (outcome.kind != Outcome::Kind::done || outcome.bytes != sizeof notice ||
        !offload_.carries(from)) {
      fail(ErrorClass::other, "{} gave a damaged notice: {} bytes from process {}. {}",
           offload_.transport_->provider(), outcome.bytes, from, outcome.cause);
    }
    offload_.inbox_.note_arrival();
    offload_.heed(offload_.peer(from), notice);
  }

 private:
  TaggedProtocol& offload_;
  Notice notice_{};
};

TaggedProtocol::TaggedProtocol(Engine& engine, std::unique_ptr<TaggedTransport> transport)
    : engine_(engine),
      transport_(std::move(transport)),
      limits_(transport_->limits()),
      layout_(limits_.tag_bits) {}

TaggedProtocol::~TaggedProtocol() = default;

void TaggedProtocol::start(Sink& /*sink*/) {
  while (listeners_.size() < listener_count) {
    inbox_.begin(*listeners_.emplace_back(std::make_unique<Listener>(*this)));
  }
}

PeerId TaggedProtocol::self() const { return engine_.config().self; }

TaggedEndpoint& TaggedProtocol::peer(PeerId id) {
  const auto [place, added] = peers_.try_emplace(id, id);
  if (added && settings().verbose) {
    log("reaches rank {} over {} ({})", id, name(), transport_->provider());
  }
  return place->second;
}

bool TaggedProtocol::poll(PollDepth depth) {
  bool moved = transport_->poll();
  // A transport takes in only so much at a time.
  while (moved && depth == PollDepth::thorough && transport_->poll()) {
  }
  moved |= inbox_.poll(depth);
  if (!inbox_.untidy()) follow_up_claims();
  if (outbox_.has_backlog()) moved |= outbox_.push();
  if (asleep_ && depth == PollDepth::thorough) {
    transport_->prepare_sleep(
        std::max({inbox_.urgency(), outbox_.has_backlog() ? Urgency::retries : Urgency::arrivals,
                  outbox_.bulk() > 0 ? Urgency::bulk : Urgency::arrivals}));
  }
  return moved;
}

// Does what had to wait until the transport held no unexpected message.
void TaggedProtocol::follow_up_claims() {
  while (!untidy_.empty()) {
    TaggedEndpoint& sender = untidy_.front();
    untidy_.pop_front();
    outbox_.notify(sender, {.kind = Notice::Kind::tidied, .count = sender.to_tidy});
  }
  for (const auto& [sender, notice] : std::exchange(cancellations_, {})) {
    outbox_.notify(*sender, {.kind = Notice::Kind::cancelled,
                             .number = notice.number,
                             .count = inbox_.take_back(*sender, notice) ? 1U : 0U});
  }
  for (const TaggedEndpoint* lost : std::exchange(newly_lost_, {})) {
    engine_.inbox().lose(lost->id, lost->loss->what());
  }
}

int TaggedProtocol::begin_sleep() {
  asleep_ = true;
  return transport_->sleep_descriptor();
}

void TaggedProtocol::lose(TaggedEndpoint& peer, std::string_view cause) {
  if (peer.loss) return;
  peer.loss = std::make_unique<Error>(
      ErrorClass::proc_aborted,
      text("rank {} can no longer be reached over {}: {}", peer.id, transport_->provider(), cause));
  outbox_.lose(peer);
  inbox_.lose(peer);
  peer.starving_hook.unlink();
  engine_.buffer_budget().give_back(peer.allowance - first_allowance);
  // Its messages that have arrived can still be received.
  inbox_.tidy();
  newly_lost_.push_back(&peer);
}

void TaggedProtocol::close(ContextId address) {
  inbox_.close(address);
  if (!outbox_.has_messages()) return;
  // A peer that has freed the communicator already no longer looks for its messages.
  for (auto& [id, peer] : peers_) outbox_.disown(peer);
}

void TaggedProtocol::heed(TaggedEndpoint& from, const Notice& notice) {
  switch (notice.kind) {
    case Notice::Kind::taken:
      return outbox_.taken(from, notice);
    case Notice::Kind::cancel:
      cancellations_.emplace_back(&from, notice);
      return inbox_.tidy();
    case Notice::Kind::cancelled:
      return outbox_.cancelled(from, notice);
    case Notice::Kind::receipt:
      return outbox_.receipt(from, notice);
    case Notice::Kind::starved:
      if (notice.count != from.receipts_sent || from.loss) return;  // More credit is on its way.
      inbox_.tidy();  // Messages for closed contexts hold credit until they are claimed.
      from.starved_since = Clock::now();
      if (!from.starving_hook.is_linked()) starving_.push_back(from);
      return;
    case Notice::Kind::tidy:
      from.to_tidy = std::max(from.to_tidy, notice.count);
      if (!from.untidy_hook.is_linked()) untidy_.push_back(from);
      return inbox_.tidy();
    case Notice::Kind::tidied:
      return outbox_.tidied(from, notice);
    case Notice::Kind::query:
      if (notice.count > from.acknowledged) send_receipt(from, notice.count, true);
      return;
    case Notice::Kind::signal:
      return engine_.hear(from.id, notice.signal);
  }
  fail(ErrorClass::intern, "process {} sent a notice of an unknown kind", from.id);
}

void TaggedProtocol::send_receipt(TaggedEndpoint& peer, std::uint64_t count, bool awaited) {
  ++peer.receipts_sent;
  peer.acknowledged = std::max(peer.acknowledged, count);
  peer.starving_hook.unlink();
  outbox_.notify(peer,
                 {.kind = Notice::Kind::receipt,
                  .bytes = std::exchange(peer.owed, 0),
                  .count = peer.acknowledged},
                 awaited);
}

void TaggedProtocol::consumed(TaggedEndpoint& peer, const TaggedEnvelope& envelope) {
  ++peer.received;
  peer.owed += credit_for(envelope);
  if (peer.starving_hook.is_linked()) peer.starved_since = Clock::now();
  if (peer.owed >= credit_batch) send_receipt(peer, peer.received, true);
}

void TaggedProtocol::relieve_starving_senders(Clock::time_point blocked_since) {
  if (starving_.empty()) return;
  const Clock::time_point now = Clock::now();
  for (auto next = starving_.begin(); next != starving_.end();) {
    TaggedEndpoint& peer = *next++;
    if (now - peer.starved_since < patience_while_polling &&
        now - std::max(peer.starved_since, blocked_since) < patience_while_blocked) {
      continue;
    }
    const Count more = engine_.buffer_budget().take(peer.allowance, now);
    if (more == 0) continue;
    peer.owed += more;
    peer.allowance += more;
    send_receipt(peer, peer.received, true);
  }
}

void TaggedProtocol::settle() {
  wait_until(engine_, [&] { return !outbox_.has_messages(); });
  trade_receipts();
}

void TaggedProtocol::settle_after_barrier() {
  // A peer may have yet to post its receive for the barrier's last message.
  if (limits_.connects_to_receive) return trade_receipts();
  for (auto& [id, peer] : peers_) peer.confirmed = peer.sent;
}

void TaggedProtocol::trade_receipts() {
  for (auto& [id, peer] : peers_) {
    if (peer.received > peer.acknowledged) send_receipt(peer, peer.received, true);
    if (peer.sent > peer.confirmed) {
      outbox_.notify(peer, {.kind = Notice::Kind::query, .count = peer.sent});
    }
  }
  const auto wait_at_most = [&](Clock::duration limit, const auto& over) {
    const Clock::time_point deadline = Clock::now() + limit;
    wait_until(
        engine_, [&] { return over() || Clock::now() > deadline; }, may_end_unaided);
  };
  wait_at_most(std::chrono::seconds(settings().tcp_timeout), [&] {
    return std::ranges::all_of(peers_, [](const auto& each) {
      return each.second.loss || each.second.confirmed >= each.second.sent;
    });
  });
  wait_at_most(time_for_last_receipts, [&] { return !outbox_.has_awaited_notices(); });
}

std::size_t TaggedProtocol::waiting_sends() const {
  std::size_t count = 0;
  for (const auto& [id, peer] : peers_) count += peer.starved.size() + peer.numbered.size();
  return count;
}

void TaggedProtocol::report() const {
  log("{} matched {} messages; {} were claimed from it; {} came in pieces", transport_->provider(),
      counters_.matched, counters_.claimed, counters_.announced);
}

}  // namespace weft
