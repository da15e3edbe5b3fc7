#include "core/p2p/protocol/tagged/tagged_sender.hpp"

#include "core/base/log.hpp"
#include "core/base/settings.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/p2p/protocol/tagged/tagged_protocol.hpp"
#include "core/p2p/request/send.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

// A message that has been copied may still need this process's help to leave. The progress thread
// would give that only after some milliseconds, so its send stays open for as long.
constexpr Clock::duration patience = 10ms;

// Each claim lets a provider take in more messages, so a receiver alone cannot bound how many it
// holds. The sender stays within so many times `TaggedLimits::unexpected` of the receiver's claims.
constexpr std::uint64_t untidy_batches = 5;

// Adds one to a count for as long as it is set.
class Share {
 public:
  Share() = default;
  Share(const Share&) = delete;
  Share& operator=(const Share&) = delete;
  ~Share() { reset(); }

  void set(int& count) {
    reset();
    ++*(count_ = &count);
  }
  void reset() {
    if (count_ != nullptr) --*std::exchange(count_, nullptr);
  }

 private:
  int* count_ = nullptr;
};

}  // namespace

// One message or notice, from its start until nothing is left to do for it. It owns itself.
class TaggedSender::SendOperation final : public OperationContext,
                                          public Queued,
                                          public Pooled<ticket_block_size> {
 public:
  SendOperation(TaggedSender& outbox, TaggedEndpoint& peer, Send& send, bool synchronous)
      : outbox_(outbox),
        peer_(peer),
        send_(&send),
        announcement_{.length = send.data_.bytes},
        envelope_{.context = send.envelope_.context,
                  .sender = outbox.offload_.self(),
                  .tag = send.envelope_.tag,
                  .kind = synchronous ? MessageKind::synchronous : MessageKind::standard},
        buffered_(!synchronous && length() <= eager_limit) {
    send.dispatch_ = this;
    if (buffered_) {
      envelope_.kind = MessageKind::eager;
      envelope_.detail = static_cast<std::uint8_t>(
          std::min<Count>(length() / credit_unit, TaggedEnvelope::largest_detail));
    } else {
      take_bytes();
    }
    alive_.set(outbox.messages_);
    awaited_.set(outbox.undelivered_);
  }

  SendOperation(TaggedSender& outbox, TaggedEndpoint& peer, const Notice& notice, bool awaited)
      : outbox_(outbox), peer_(peer), phase_(Phase::notice) {
    bytes_ = staging_.resize(sizeof notice);
    std::memcpy(staging_.bytes().data(), &notice, sizeof notice);
    const bool taken = notice.kind == Notice::Kind::taken;
    if (awaited) awaited_.set(taken ? outbox.undelivered_ : outbox.awaited_notices_);
    if (taken || notice.kind == Notice::Kind::cancelled) owe();
  }

  static SendOperation& of(Queued& queued) { return static_cast<SendOperation&>(queued); }

  Count length() const { return announcement_.length; }
  Count charge() const { return credit_for(envelope_); }
  void tidy_after() { tidy_after_ = true; }

  // The message has been given its credit.
  void admit() {
    admitted_ = true;
    peer_.credit -= charge();
    if (!buffered_) return;
    take_bytes();
    // A collective may wait, and must: its peer cannot finish it until this message has left.
    if (!is_collective(lane_of(envelope_.context))) peer_.lenders.push_back(*this);
  }

  // Returns whether the transport took it.
  bool transmit() {
    TaggedProtocol& offload = outbox_.offload_;
    const TaggedLimits& limits = offload.limits();
    Label label{.tag = offload.layout().notice_tag(), .data = offload.self()};
    std::span<const std::byte> part = bytes_;
    TaggedEnvelope envelope = envelope_;
    if (phase_ == Phase::stream) {
      label = {.tag = stream_tag_};
      part = bytes_.first(std::min(bytes_.size(), static_cast<std::size_t>(limits.largest)));
    } else if (phase_ == Phase::envelope) {
      if (limits.unexpected != 0 && peer_.sent - peer_.tidied >= untidy_batches * limits.unexpected)
        return false;
      // Some providers take any number, and a process that only sends would never reap them.
      if (outbox_.unfinished_ >= limits.sends) return false;
      label = offload.layout().label_of(envelope = envelope_for_now());
      announcement_.number = peer_.numbered.next();
      if (envelope.kind == MessageKind::announced)
        part = std::as_bytes(std::span(&announcement_, 1));
    }
    if (!offload.transport().send(peer_.id, label, part, *this)) return false;

    envelope_ = envelope;
    ++outbox_.transmitted_;
    queue_hook.unlink();
    peer_.in_transport.push_back(*this);
    in_transport_ = true;
    unfinished_.set(outbox_.unfinished_);
    peer_.reached = true;
    if (std::ssize(part) > limits.prompt) {
      bulk_.set(outbox_.bulk_);
      awaited_.reset();
    }
    if (phase_ == Phase::stream) bytes_ = bytes_.subspan(part.size());
    if (phase_ == Phase::envelope) note_departure();
    return true;
  }

  void cancel() {
    if (!departed_) return withdraw();
    if (!numbered_ || buffered_ || phase_ != Phase::envelope || std::exchange(cancelling_, true)) {
      return;
    }
    outbox_.notify(peer_, {.kind = Notice::Kind::cancel,
                           .number = number(),
                           .context = envelope_.context,
                           .tag = envelope_.tag});
  }

  void cancelled(bool worked) {
    cancelling_ = false;
    if (send_ != nullptr) send_->status_.cancelled = worked;
    go_on();
  }

  void answered(const Notice& notice) {
    unanswered_ = false;
    if (envelope_.kind == MessageKind::announced) {
      phase_ = Phase::stream;
      stream_tag_ = outbox_.offload_.layout().stream_tag(notice.stream);
      bytes_ = bytes_.first(static_cast<std::size_t>(std::clamp(notice.bytes, Count{0}, length())));
    }
    go_on();
  }

  void finish(const Outcome& outcome) override {
    bulk_.reset();
    awaited_.reset();
    if (outcome.kind != Outcome::Kind::done && phase_ != Phase::notice) {
      failed_ = true;
      outbox_.offload_.lose(peer_, outcome.cause);
    }
    queue_hook.unlink();
    in_transport_ = false;
    unfinished_.reset();
    if (length() > outbox_.offload_.limits().prompt || peer_.ready.empty()) peer_.away = false;
    go_on();
  }

  // The peer is lost, and so reads no more. Not every provider ends what it has for such a peer.
  void abandon() {
    queue_hook.unlink();
    unanswered_ = cancelling_ = false;
    for (Share* share : {&awaited_, &alive_, &owed_, &bulk_, &unfinished_}) share->reset();
    failed_ = true;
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

  void take_bytes() {
    const Data& data = send_->data_;
    if (length() <= eager_limit || data.layout != nullptr) {
      bytes_ = staging_.resize(length());
      data.read(0, staging_.bytes().data(), length());
    } else {
      bytes_ = {data.base, static_cast<std::size_t>(length())};
    }
  }

  Index number() const { return static_cast<Index>(announcement_.number); }

  TaggedEnvelope envelope_for_now() const {
    const TaggedLimits& limits = outbox_.offload_.limits();
    TaggedEnvelope envelope = envelope_;
    const Index number = envelope.has_number() ? peer_.numbered.next() : 0;
    // Messages that wait for their receives must leave room for those that they wait for.
    if (length() > (outbox_.bulk_ < limits.sends / 2 ? limits.largest : limits.prompt) ||
        number > TaggedEnvelope::largest_detail) {
      envelope.kind = MessageKind::announced;
    } else if (envelope.has_number()) {
      envelope.detail = static_cast<std::uint8_t>(number);
    }
    return envelope;
  }

  void note_departure() {
    const TaggedLimits& limits = outbox_.offload_.limits();
    departed_ = true;
    ++peer_.sent;
    unanswered_ = envelope_.awaits_answer();
    numbered_ = envelope_.kind != MessageKind::eager;
    if (numbered_) peer_.numbered.add(*this);
    if (tidy_after_ || (limits.unexpected != 0 && peer_.sent % limits.unexpected == 0)) {
      peer_.urgent.push_back(*new SendOperation(
          outbox_, peer_, {.kind = Notice::Kind::tidy, .count = peer_.sent}, false));
    }
    if (buffered_ && length() <= limits.prompt) end_send_early();
  }

  void withdraw() {
    const std::unique_ptr<SendOperation> self(this);
    queue_hook.unlink();
    if (admitted_) peer_.credit += charge();
    send_->status_.cancelled = true;
    end_send();
    if (tidy_after_) outbox_.disown(peer_);
    outbox_.push(peer_);
  }

  void owe() {
    owed_.set(outbox_.owed_);
    outbox_.offload_.engine().request_progress();
  }

  void release_number() {
    if (std::exchange(numbered_, false)) peer_.numbered.remove(number());
  }

  void end_send() {
    lender_hook.unlink();
    if (send_ == nullptr) return;
    send_->dispatch_ = nullptr;
    std::exchange(send_, nullptr)->end(failed_ ? peer_.loss.get() : nullptr);
  }

  // A number is kept until a cancellation has its answer, lest that take a later message.
  void go_on() {
    if (in_transport_ || unanswered_ || cancelling_) return;
    if (phase_ == Phase::stream && !bytes_.empty() && !failed_) {
      peer_.urgent.push_back(*this);
      outbox_.push(peer_);
      return;
    }
    release_number();
    end_send();
    delete this;
  }

  TaggedSender& outbox_;
  TaggedEndpoint& peer_;
  Send* send_ = nullptr;
  Announcement announcement_;
  TaggedEnvelope envelope_;
  Phase phase_ = Phase::envelope;
  bool buffered_ = false;  // its send may end before a receive has taken it
  bool admitted_ = false;
  bool departed_ = false;
  bool numbered_ = false;
  bool unanswered_ = false;
  bool cancelling_ = false;
  bool tidy_after_ = false;
  bool in_transport_ = false;
  bool failed_ = false;
  std::span<const std::byte> bytes_;  // of a stream, those that are yet to be sent
  std::uint64_t stream_tag_ = 0;
  Share alive_;
  Share awaited_;
  Share owed_;
  Share bulk_;
  Share unfinished_;
  Staging staging_;
};

void TaggedSender::start(TaggedEndpoint& peer, Send& send, bool synchronous) {
  static_assert(sizeof(SendOperation) <= ticket_block_size);
  if (peer.loss) return send.end(peer.loss.get());
  offload_.counters().traffic.sent.add(send.data_.bytes);
  peer.started.add(send.data_.bytes);
  peer.starved.push_back(*new SendOperation(*this, peer, send, synchronous));
  push(peer);
}

void TaggedSender::notify(TaggedEndpoint& peer, const Notice& notice, bool awaited) {
  if (peer.loss) return;
  peer.urgent.push_back(*new SendOperation(*this, peer, notice, awaited));
  push(peer);
}

void TaggedSender::cancel(Queued& message) { SendOperation::of(message).cancel(); }

void TaggedSender::disown(TaggedEndpoint& peer) {
  if (TaggedEndpoint::Queue& last = peer.starved.empty() ? peer.ready : peer.starved;
      !last.empty()) {
    SendOperation::of(last.back()).tidy_after();
  } else if (std::exchange(peer.disowned, peer.sent) != peer.sent) {
    notify(peer, {.kind = Notice::Kind::tidy, .count = peer.sent});
  }
}

TaggedSender::SendOperation* TaggedSender::find(const TaggedEndpoint& peer, Index number) {
  if (Queued* message = peer.numbered.find(number)) return &SendOperation::of(*message);
  if (peer.loss) return nullptr;
  fail(ErrorClass::intern, "process {} answered a message that was not sent", peer.id);
}

void TaggedSender::taken(TaggedEndpoint& peer, const Notice& notice) {
  if (SendOperation* message = find(peer, notice.number)) message->answered(notice);
}

void TaggedSender::cancelled(TaggedEndpoint& peer, const Notice& notice) {
  if (SendOperation* message = find(peer, notice.number)) message->cancelled(notice.count != 0);
}

void TaggedSender::receipt(TaggedEndpoint& peer, const Notice& notice) {
  ++peer.receipts_seen;
  peer.credit += notice.bytes;
  peer.confirmed = std::max(peer.confirmed, notice.count);
  peer.said_starved = false;
  push(peer);
}

void TaggedSender::tidied(TaggedEndpoint& peer, const Notice& notice) {
  peer.tidied = std::max(peer.tidied, notice.count);
  push(peer);
}

void TaggedSender::lose(TaggedEndpoint& peer) {
  const auto abandon_all = [](auto& list) {
    while (!list.empty()) SendOperation::of(list.front()).abandon();
  };
  abandon_all(peer.urgent);
  abandon_all(peer.ready);
  abandon_all(peer.starved);
  abandon_all(peer.in_transport);
  abandon_all(peer.lenders);
  for (Index number = 0; number < peer.numbered.bound(); ++number) {
    if (Queued* message = peer.numbered.find(number)) SendOperation::of(*message).abandon();
  }
}

bool TaggedSender::transmit(TaggedEndpoint::Queue& queue) {
  bool moved = false;
  while (!queue.empty() && SendOperation::of(queue.front()).transmit()) moved = true;
  return moved;
}

bool TaggedSender::push(TaggedEndpoint& peer) {
  while (!peer.starved.empty()) {
    SendOperation& next = SendOperation::of(peer.starved.front());
    if (peer.credit < next.charge()) break;
    next.admit();
    peer.starved.pop_front();
    peer.ready.push_back(next);
  }
  bool moved = transmit(peer.urgent);
  moved |= transmit(peer.ready);
  // A receiver that only waits for messages on their way must not be asked to allow more.
  if (!peer.starved.empty() && peer.ready.empty() && !std::exchange(peer.said_starved, true)) {
    const Notice plea{.kind = Notice::Kind::starved, .count = peer.receipts_seen};
    peer.urgent.push_back(*new SendOperation(*this, peer, plea, false));
  }
  moved |= transmit(peer.urgent);
  while (peer.away && !peer.lenders.empty())
    SendOperation::of(peer.lenders.front()).end_send_early();

  if (peer.urgent.empty() && peer.ready.empty() && peer.lenders.empty()) return moved;
  if (moved || !peer.backlog_hook.is_linked()) peer.stuck_since = Clock::now();
  if (!peer.backlog_hook.is_linked()) backlog_.push_back(peer);
  return moved;
}

bool TaggedSender::lose_patience(TaggedEndpoint& peer, Clock::time_point now) const {
  const Clock::duration stuck = now - peer.stuck_since;
  // Providers do not tell a peer that computes from one that cannot be reached.
  if (!peer.reached && stuck > std::chrono::seconds(settings().tcp_timeout) &&
      !std::exchange(peer.reported, true)) {
    log("{} has not connected to rank {} in {} s: it is computing or out of reach; still trying",
        offload_.transport().provider(), peer.id, settings().tcp_timeout);
  }
  if (peer.lenders.empty() || stuck < patience) return false;
  peer.away = true;
  return true;
}

bool TaggedSender::push() {
  bool moved = false;
  const Clock::time_point now = Clock::now();
  for (auto peer = backlog_.begin(); peer != backlog_.end();) {
    moved |= push(*peer);
    if (lose_patience(*peer, now)) {
      push(*peer);
      moved = true;
    }
    const bool idle = peer->urgent.empty() && peer->ready.empty() && peer->lenders.empty();
    peer = idle ? backlog_.erase(peer) : std::next(peer);
  }
  return moved;
}

}  // namespace weft
