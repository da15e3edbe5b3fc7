#include "core/p2p/protocol/tagged/tagged_sender.hpp"

#include <algorithm>

namespace weft::tagged {
namespace {

// Each claim lets a provider take in more messages, so a receiver alone cannot bound how many it
// holds. The sender stays within so many times `TaggedLimits::unexpected` of the receiver's claims.
constexpr std::uint64_t unclaimed_batches = 5;

}  // namespace

// One message or notice, from its start until nothing is left to do for it. It owns itself.
class Sender::SendOperation final : public OperationContext, public Queued, public Pooled {
 public:
  SendOperation(Sender& sender, TaggedEndpoint& to, Send& send, SendMode mode)
      : sender_(sender),
        to_(to),
        send_(&send),
        announcement_{.length = send.data().bytes},
        envelope_{
            .context = send.envelope().context,
            .sender = config().self,
            .tag = send.envelope().tag,
            .kind = mode == SendMode::standard ? MessageKind::standard : MessageKind::synchronous},
        eager_(mode == SendMode::standard && length() <= config().limits.eager) {
    send.state.operation = this;
    if (eager_) {
      envelope_.kind = MessageKind::eager;
      envelope_.detail = static_cast<std::uint8_t>(
          std::min<Count>(length() / credit_unit, Envelope::largest_detail));
    } else {
      take_bytes();
    }
    alive_.set(sender.counts_.messages);
    starved_.set(sender.counts_.starved);
    awaited_.set(sender.counts_.undelivered);
  }

  SendOperation(Sender& sender, TaggedEndpoint& to, const Notice& notice)
      : sender_(sender), to_(to), phase_(Phase::notice) {
    bytes_ = staging_.resize(sender.fabric_.blocks, sizeof notice);
    std::memcpy(staging_.bytes().data(), &notice, sizeof notice);
    if (notice.signal.is_counted()) ++to.transmitted;  // now, since `undelivered` may not hold it
    needs_peer_ = notice.kind == Notice::Kind::cancel;
    if (notice.kind == Notice::Kind::receipt) awaited_.set(sender.counts_.receipts);
    if (notice.signal.is_for_recovery()) owe();
    if (notice.kind != Notice::Kind::taken && notice.kind != Notice::Kind::cancelled) return;
    awaited_.set(sender.counts_.undelivered);
    owe();
  }

  static SendOperation& of(Queued& queued) { return static_cast<SendOperation&>(queued); }

  static const SendOperation& of(const Queued& queued) {
    return static_cast<const SendOperation&>(queued);
  }

  bool is_message() const { return phase_ != Phase::notice; }
  Count length() const { return announcement_.length; }
  void ask_for_claims_after() { asks_for_claims_ = true; }

  // Returns whether there was credit for the message.
  bool admit() {
    if (!to_.credit.covers(charge_of(envelope_))) return false;
    to_.credit.spend(charge_of(envelope_));
    starved_.reset();
    if (!eager_) return true;
    take_bytes();
    // A collective may wait, and must: its peer cannot finish it until this message has left.
    if (!is_collective(lane_of(envelope_.context))) to_.lenders.push_back(*this);
    return true;
  }

  // Returns whether the transport took it.
  bool transmit() {
    const Fabric& fabric = sender_.fabric_;
    const TaggedLimits& limits = fabric.limits;
    Label label{.tag = fabric.layout.notice_tag(), .data = config().self};
    std::span<const std::byte> part = bytes_;
    Envelope envelope = envelope_;
    if (phase_ == Phase::stream) {
      label = {.tag = fabric.layout.stream_tag(stream_)};
      part = next_piece();
    } else if (phase_ == Phase::envelope) {
      const auto unclaimed = static_cast<std::uint64_t>(limits.unexpected) * unclaimed_batches;
      if (unclaimed != 0 && to_.sent - to_.claimed >= unclaimed) return false;
      // Some providers take any number, and a process that only sends would never reap them.
      if (sender_.counts_.in_transport >= limits.sends) return false;
      announcement_.number = to_.numbered.next();
      label = fabric.layout.label_of(envelope = envelope_for_now());
      if (envelope.kind == MessageKind::announced) {
        announcement_.piece = static_cast<std::uint32_t>(fabric.piece_for(is_packed_late()));
        part = std::as_bytes(std::span(&announcement_, 1));
      }
    }
    if (!fabric.transport->send(to_.peer, label, part, *this)) return false;

    envelope_ = envelope;
    if (phase_ != Phase::notice) ++to_.transmitted;
    queue_hook.unlink();
    to_.in_transport.push_back(*this);
    in_transport_ = true;
    unfinished_.set(sender_.counts_.in_transport);
    if (std::ssize(part) > limits.prompt) {
      bulk_.set(sender_.counts_.bulk);
      awaited_.reset();
    }
    if (phase_ == Phase::stream) streamed_ += std::ssize(part);
    if (phase_ == Phase::envelope) note_departure();
    return true;
  }

  void cancel() {
    if (!departed_) return withdraw();
    if (eager_ || phase_ != Phase::envelope || std::exchange(cancelling_, true)) return;
    sender_.notify(to_, {.kind = Notice::Kind::cancel,
                         .number = number(),
                         .context = envelope_.context,
                         .tag = envelope_.tag});
  }

  void hear_answer(const Notice& notice) {
    if (notice.kind == Notice::Kind::taken && notice.tag != 0 && send_ != nullptr)
      failure_ = &sender_.fabric_.endpoints.note_refusal(to_.peer, *send_);
    if (notice.kind == Notice::Kind::cancelled) {
      cancelling_ = false;
      if (notice.count != 0 && send_ != nullptr) send_->note_cancelled();
    } else if (std::exchange(unanswered_, false) && envelope_.kind == MessageKind::announced) {
      phase_ = Phase::stream;
      stream_ = notice.stream;
      wanted_ = std::clamp(notice.bytes, Count{0}, length());
      announcement_.piece = std::min(announcement_.piece, static_cast<std::uint32_t>(notice.count));
    }
    go_on();
  }

  void finish(const Outcome& outcome) override {
    for (Share* share : {&bulk_, &awaited_, &unfinished_}) share->reset();
    // A peer that has all that it needs may leave before a notice gets there.
    const bool is_awaited = needs_peer_ || !to_.starved.empty() || !to_.ready.empty();
    if (outcome.kind != Outcome::Kind::done && is_awaited) {
      failure_ = &sender_.fabric_.fail(to_, outcome.cause);
    }
    queue_hook.unlink();
    in_transport_ = false;
    if (length() > sender_.fabric_.limits.prompt || to_.ready.empty()) to_.away = false;
    go_on();
  }

  // The peer is lost, and so reads no more. Not every provider ends what it has for such a peer.
  void abandon() {
    queue_hook.unlink();
    unanswered_ = cancelling_ = false;
    for (Share* share : {&awaited_, &alive_, &owed_, &bulk_, &unfinished_}) share->reset();
    failure_ = to_.loss;
    release_number();
    end_send();
    go_on();
  }

  // The message has been copied, and goes on without its send.
  void end_send_early() {
    if (send_ != nullptr) owe();
    end_send();
  }

 private:
  enum class Phase : std::uint8_t { notice, envelope, stream };

  const EngineConfig& config() const { return sender_.fabric_.endpoints.config; }
  Index number() const { return announcement_.number; }

  // A long message with gaps is packed a piece at a time, once a receive has taken it.
  bool is_packed_late() const { return std::ssize(bytes_) < length(); }

  std::span<const std::byte> next_piece() {
    const Count size = std::min<Count>(wanted_ - streamed_, announcement_.piece);
    if (!is_packed_late()) return bytes_.subspan(streamed_, size);
    if (staging_.bytes().empty()) staging_.resize(sender_.fabric_.blocks, size);
    // The transport may have refused this piece before.
    if (std::exchange(packed_, streamed_ + size) == streamed_) {
      send_->data().read(streamed_, staging_.bytes().data(), size);
    }
    return staging_.bytes().first(size);
  }

  void take_bytes() {
    const Data& data = send_->data();
    if (data.layout != nullptr && !eager_ && length() > config().limits.piece) return;
    if (length() <= config().limits.eager || data.layout != nullptr) {
      bytes_ = staging_.resize(sender_.fabric_.blocks, length());
      data.read(0, staging_.bytes().data(), length());
    } else {
      bytes_ = {data.base, static_cast<std::size_t>(length())};
    }
  }

  Envelope envelope_for_now() const {
    const Fabric& fabric = sender_.fabric_;
    const TaggedLimits& limits = fabric.limits;
    Envelope envelope = envelope_;
    // Messages that wait for their receives must leave room for those that they wait for.
    if (length() >
            (sender_.counts_.bulk < limits.sends / 2 ? fabric.longest_whole : limits.prompt) ||
        (length() >= limits.unclaimable.first && length() <= limits.unclaimable.second) ||
        is_packed_late() ||
        (envelope.has_number() && number() > config().limits.highest_label_number)) {
      envelope.kind = MessageKind::announced;
    } else if (envelope.has_number()) {
      envelope.detail = static_cast<std::uint8_t>(number());
    }
    return envelope;
  }

  void note_departure() {
    const TaggedLimits& limits = sender_.fabric_.limits;
    departed_ = true;
    ++to_.sent;
    unanswered_ = envelope_.awaits_answer();
    numbered_ = envelope_.kind != MessageKind::eager;
    if (numbered_) to_.numbered.add(*this);
    if (asks_for_claims_ || (limits.unexpected != 0 && to_.sent % limits.unexpected == 0)) {
      sender_.enqueue(to_, {.kind = Notice::Kind::claim, .count = to_.sent});
    }
    if (limits.connects_to_receive && to_.sent == 1) sender_.await_connection(to_);
    if (eager_ && length() <= limits.prompt) end_send_early();
  }

  void withdraw() {
    const std::unique_ptr<SendOperation> self(this);
    queue_hook.unlink();
    if (!starved_.is_set()) to_.credit.add(charge_of(envelope_));
    send_->note_cancelled();
    end_send();
    if (asks_for_claims_) sender_.disown(to_);
    sender_.push(to_);
  }

  void owe() {
    owed_.set(sender_.counts_.owed);
    sender_.fabric_.endpoints.host.request_progress();
  }

  void release_number() {
    if (std::exchange(numbered_, false)) to_.numbered.remove(number());
  }

  void end_send() {
    lender_hook.unlink();
    if (send_ != nullptr) std::exchange(send_, nullptr)->end(failure_);
  }

  // A number is kept until a cancellation has its answer, lest that take a later message.
  void go_on() {
    if (in_transport_ || unanswered_) return;
    if (phase_ == Phase::stream && streamed_ < wanted_ && failure_ == nullptr) {
      if (queue_hook.is_linked()) return;
      awaited_.set(sender_.counts_.undelivered);
      to_.urgent.push_back(*this);
      sender_.push(to_);
      return;
    }
    if (cancelling_) return;
    release_number();
    end_send();
    delete this;
  }

  Sender& sender_;
  TaggedEndpoint& to_;
  Send* send_ = nullptr;
  const Error* failure_ = nullptr;
  Announcement announcement_;
  Envelope envelope_;
  Phase phase_ = Phase::envelope;
  bool eager_ = false;      // its send may end before a receive has taken it
  bool needs_peer_ = true;  // so its failure is the peer's
  bool departed_ = false;
  bool numbered_ = false;
  bool unanswered_ = false;
  bool cancelling_ = false;
  bool asks_for_claims_ = false;
  bool in_transport_ = false;
  Index stream_ = 0;
  std::span<const std::byte> bytes_;
  // How many bytes a stream is to carry, how many it has carried, and how many have been packed.
  Count wanted_ = 0;
  Count streamed_ = 0;
  Count packed_ = 0;
  Share alive_;
  Share starved_;
  Share awaited_;
  Share owed_;
  Share bulk_;
  Share unfinished_;
  Staging staging_;
};

void Sender::start(TaggedEndpoint& to, Send& send, SendMode mode) {
  to.starved.push_back(*new (fabric_.blocks) SendOperation(*this, to, send, mode));
  push(to);
}

void Sender::cancel(const Send& send) {
  static_cast<SendOperation*>(send.state.operation)->cancel();
}

void Sender::enqueue(TaggedEndpoint& to, const Notice& notice) {
  to.urgent.push_back(*new (fabric_.blocks) SendOperation(*this, to, notice));
}

void Sender::notify(TaggedEndpoint& to, const Notice& notice) {
  if (to.loss != nullptr) return;
  enqueue(to, notice);
  push(to);
}

// The peer's first receipt shows that it has connected. Until then the progress thread answers it.
void Sender::await_connection(TaggedEndpoint& to) {
  to.connecting_back = true;
  ++counts_.owed;
  enqueue(to, {.kind = Notice::Kind::query, .count = to.sent});
  fabric_.endpoints.host.request_progress();
}

void Sender::note_connection(TaggedEndpoint& to) {
  if (std::exchange(to.connecting_back, false)) --counts_.owed;
}

void Sender::disown(TaggedEndpoint& to) {
  if (TaggedEndpoint::Queue& last = to.starved.empty() ? to.ready : to.starved; !last.empty()) {
    SendOperation::of(last.back()).ask_for_claims_after();
  } else if (std::exchange(to.disowned, to.sent) != to.sent) {
    notify(to, {.kind = Notice::Kind::claim, .count = to.sent});
  }
}

void Sender::hear_answer(TaggedEndpoint& to, const Notice& notice) {
  Queued* message = to.numbered.find(notice.number);
  if (message == nullptr) {
    fail(ErrorClass::intern, "process {} answered a message that was not sent", to.peer);
  }
  SendOperation::of(*message).hear_answer(notice);
}

void Sender::lose(TaggedEndpoint& to) {
  for (TaggedEndpoint::Queue* queue : {&to.urgent, &to.ready, &to.starved, &to.in_transport}) {
    while (!queue->empty()) SendOperation::of(queue->front()).abandon();
  }
  to.numbered.for_each([](Queued& message) { SendOperation::of(message).abandon(); });
}

bool Sender::has_messages(const TaggedEndpoint& to) {
  const auto is_message = [](const Queued& each) { return SendOperation::of(each).is_message(); };
  return !to.starved.empty() || !to.ready.empty() || to.numbered.size() > 0 ||
         std::ranges::any_of(to.in_transport, is_message);
}

Count Sender::bytes_in_transport(const TaggedEndpoint& to) {
  Count bytes = 0;
  for (const Queued& each : to.in_transport) bytes += SendOperation::of(each).length();
  return bytes;
}

bool Sender::transmit(TaggedEndpoint::Queue& queue) {
  bool moved = false;
  while (!queue.empty() && SendOperation::of(queue.front()).transmit()) moved = true;
  return moved;
}

bool Sender::push(TaggedEndpoint& to) {
  while (!to.starved.empty() && SendOperation::of(to.starved.front()).admit()) {
    to.ready.splice(to.ready.end(), to.starved, to.starved.begin());
  }
  bool moved = transmit(to.urgent);
  moved |= transmit(to.ready);
  // A receiver that only waits for messages on their way must not be asked to allow more.
  if (!to.starved.empty() && to.ready.empty() && !std::exchange(to.said_starved, true)) {
    enqueue(to, {.kind = Notice::Kind::starved, .count = to.receipts_seen});
  }
  moved |= transmit(to.urgent);
  while (to.away && !to.lenders.empty()) SendOperation::of(to.lenders.front()).end_send_early();

  if (to.urgent.empty() && to.ready.empty() && to.lenders.empty()) return moved;
  if (moved || !to.backlog_hook.is_linked()) to.stuck_since = fabric_.endpoints.config.now();
  if (!to.backlog_hook.is_linked()) backlog_.push_back(to);
  return moved;
}

bool Sender::lose_patience(TaggedEndpoint& to, Clock::time_point now) const {
  const EngineConfig& config = fabric_.endpoints.config;
  const Clock::duration stuck = now - to.stuck_since;
  if (to.lenders.empty() || stuck < config.limits.patience_before_copying) return false;
  to.away = true;
  return true;
}

bool Sender::push() {
  bool moved = false;
  const Clock::time_point now = fabric_.endpoints.config.now();
  for (auto to = backlog_.begin(); to != backlog_.end();) {
    moved |= push(*to);
    if (lose_patience(*to, now)) {
      push(*to);
      moved = true;
    }
    const bool idle = to->urgent.empty() && to->ready.empty() && to->lenders.empty();
    to = idle ? backlog_.erase(to) : std::next(to);
  }
  return moved;
}

}  // namespace weft::tagged
