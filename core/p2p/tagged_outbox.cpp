#include "core/p2p/tagged_outbox.hpp"

#include "core/base/log.hpp"
#include "core/base/settings.hpp"
#include "core/p2p/offload.hpp"
#include "core/p2p/send.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;

// A message that has been copied may still need this process's help to leave, and would be stuck if
// the program went off to compute. So its send stays open for a while: longer for a first message,
// since most providers connect only while both processes are in MPI.
constexpr Clock::duration patience = 10ms;
constexpr Clock::duration patience_for_a_connection = 1s;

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
class TaggedOutbox::Dispatch final : public Ticket,
                                     public Queued,
                                     public Pooled<ticket_block_size> {
 public:
  Dispatch(TaggedOutbox& outbox, TaggedPeer& peer, Send& send, bool synchronous)
      : outbox_(outbox),
        peer_(peer),
        send_(&send),
        announcement_{send.data_.bytes, outbox.offload_.self()},
        envelope_{.context = send.envelope_.context & outbox.offload_.layout().context_mask(),
                  .source = send.envelope_.source,
                  .tag = send.envelope_.tag,
                  .manner = synchronous ? Manner::synchronous : Manner::plain},
        buffered_(!synchronous && send.data_.bytes <= eager_limit) {
    if (!buffered_) take_bytes();
    alive_.set(outbox.messages_);
    awaited_.set(outbox.undelivered_);
  }

  Dispatch(TaggedOutbox& outbox, TaggedPeer& peer, const Notice& notice, bool awaited)
      : outbox_(outbox), peer_(peer), phase_(Phase::notice) {
    bytes_ = staging_.resize(sizeof notice);
    std::memcpy(staging_.bytes().data(), &notice, sizeof notice);
    if (awaited) {
      awaited_.set(notice.kind == Notice::Kind::taken ? outbox.undelivered_
                                                      : outbox.awaited_notices_);
    }
  }

  static Dispatch& of(Queued& queued) { return static_cast<Dispatch&>(queued); }

  Count length() const { return announcement_.length; }
  const TaggedEnvelope& envelope() const { return envelope_; }

  // The message has been given its credit.
  void admit() {
    if (!buffered_) return;
    take_bytes();
    // A collective may wait, and must: its peer cannot finish it until this message has left.
    if (!is_collective(lane_of(envelope_.context))) peer_.lenders.push_back(*this);
  }

  // Returns whether the transport took it.
  bool transmit() {
    Offload& offload = outbox_.offload_;
    const TaggedLimits& limits = offload.limits();
    Label label{.tag = offload.layout().notice_tag(), .data = offload.self()};
    std::span<const std::byte> part = bytes_;
    if (phase_ == Phase::stream) {
      label = {.tag = stream_tag_};
      part = bytes_.first(std::min(bytes_.size(), static_cast<std::size_t>(limits.largest)));
    } else if (phase_ == Phase::envelope) {
      if (limits.unexpected != 0 && peer_.sent - peer_.tidied >= untidy_batches * limits.unexpected)
        return false;
      // Some providers take any number, and a process that only sends would never reap them.
      if (outbox_.unfinished_ >= limits.sends) return false;
      // Messages that wait for their receives must leave room for those that they wait for.
      if (length() > (outbox_.bulk_ < limits.sends / 2 ? limits.largest : limits.prompt)) {
        envelope_.manner = Manner::announced;
      }
      if (envelope_.manner == Manner::announced) part = std::as_bytes(std::span(&announcement_, 1));
      envelope_.serial = peer_.serial;
      label = offload.layout().label_of(envelope_);
    }
    if (!offload.transport().send(peer_.id, label, part, *this)) return false;

    queue_hook.unlink();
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

  void answered(const Notice& notice) {
    answer_hook.unlink();
    if (envelope_.manner == Manner::announced) {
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
      outbox_.offload_.lose(peer_, outcome.cause);
    }
    in_transport_ = false;
    unfinished_.reset();
    if (length() > outbox_.offload_.limits().prompt || peer_.ready.empty()) peer_.away = false;
    failed_ |= outcome.kind != Outcome::Kind::done;
    go_on();
  }

  // The peer is lost. A buffer that the transport still uses cannot be given back yet.
  void abandon() {
    queue_hook.unlink();
    answer_hook.unlink();
    awaited_.reset();
    alive_.reset();
    failed_ = true;
    if (buffered_) end_send();
    go_on();
  }

  void end_send() {
    lender_hook.unlink();
    if (send_ == nullptr) return;
    std::exchange(send_, nullptr)->end(failed_ ? peer_.loss.get() : nullptr);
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

  void note_departure() {
    const TaggedLimits& limits = outbox_.offload_.limits();
    ++peer_.sent;
    if (envelope_.manner != Manner::plain) {
      ++peer_.serial;
      peer_.unanswered.push_back(*this);
    }
    if (peer_.sent == peer_.last_unwanted ||
        (limits.unexpected != 0 && peer_.sent % limits.unexpected == 0)) {
      peer_.urgent.push_back(
          *new Dispatch(outbox_, peer_, {.kind = Notice::Kind::tidy, .count = peer_.sent}, false));
    }
    if (buffered_ && length() <= limits.prompt) end_send();
  }

  void go_on() {
    if (in_transport_ || answer_hook.is_linked()) return;
    if (phase_ == Phase::stream && !bytes_.empty() && !failed_) {
      peer_.urgent.push_back(*this);
      outbox_.push(peer_);
      return;
    }
    end_send();
    delete this;
  }

  TaggedOutbox& outbox_;
  TaggedPeer& peer_;
  Send* send_ = nullptr;
  Announcement announcement_;
  TaggedEnvelope envelope_;
  Phase phase_ = Phase::envelope;
  bool buffered_ = false;  // its send may end before a receive has taken it
  bool in_transport_ = false;
  bool failed_ = false;
  std::span<const std::byte> bytes_;  // of a stream, those that are yet to be sent
  std::uint64_t stream_tag_ = 0;
  Share alive_;
  Share awaited_;
  Share bulk_;
  Share unfinished_;
  Staging staging_;
};

void TaggedOutbox::start(TaggedPeer& peer, Send& send, bool synchronous) {
  static_assert(sizeof(Dispatch) <= ticket_block_size);
  if (peer.loss) return send.end(peer.loss.get());
  offload_.counters().traffic.sent.add(send.data_.bytes);
  peer.started.add(send.data_.bytes);
  peer.starved.push_back(*new Dispatch(*this, peer, send, synchronous));
  push(peer);
}

void TaggedOutbox::notify(TaggedPeer& peer, const Notice& notice, bool awaited) {
  if (peer.loss) return;
  peer.urgent.push_back(*new Dispatch(*this, peer, notice, awaited));
  push(peer);
}

void TaggedOutbox::disown(TaggedPeer& peer) {
  if (std::exchange(peer.last_unwanted, peer.started.messages) == peer.started.messages) return;
  if (peer.sent == peer.last_unwanted) {
    notify(peer, {.kind = Notice::Kind::tidy, .count = peer.sent});
  }
}

void TaggedOutbox::taken(TaggedPeer& peer, const Notice& notice) {
  for (Queued& each : peer.unanswered) {
    Dispatch& dispatch = Dispatch::of(each);
    if (dispatch.envelope() == notice.envelope) return dispatch.answered(notice);
  }
  if (peer.loss) return;
  fail(ErrorClass::intern, "process {} answered a message that was not sent", peer.id);
}

void TaggedOutbox::receipt(TaggedPeer& peer, const Notice& notice) {
  ++peer.receipts_seen;
  peer.credit += notice.bytes;
  peer.confirmed = std::max(peer.confirmed, notice.count);
  peer.said_starved = false;
  push(peer);
}

void TaggedOutbox::tidied(TaggedPeer& peer, const Notice& notice) {
  peer.tidied = std::max(peer.tidied, notice.count);
  push(peer);
}

void TaggedOutbox::lose(TaggedPeer& peer) {
  const auto abandon_all = [](auto& list) {
    while (!list.empty()) Dispatch::of(list.front()).abandon();
  };
  abandon_all(peer.urgent);
  abandon_all(peer.ready);
  abandon_all(peer.starved);
  abandon_all(peer.unanswered);
  abandon_all(peer.lenders);
}

bool TaggedOutbox::transmit(TaggedPeer::Queue& queue) {
  bool moved = false;
  while (!queue.empty() && Dispatch::of(queue.front()).transmit()) moved = true;
  return moved;
}

bool TaggedOutbox::push(TaggedPeer& peer) {
  while (!peer.starved.empty()) {
    Dispatch& next = Dispatch::of(peer.starved.front());
    if (peer.credit < credit_for(next.length())) break;
    next.admit();
    peer.credit -= credit_for(next.length());
    peer.starved.pop_front();
    peer.ready.push_back(next);
  }
  bool moved = transmit(peer.urgent);
  moved |= transmit(peer.ready);
  // A receiver that only waits for messages on their way must not be asked to allow more.
  if (!peer.starved.empty() && peer.ready.empty() && !std::exchange(peer.said_starved, true)) {
    const Notice plea{.kind = Notice::Kind::starved, .count = peer.receipts_seen};
    peer.urgent.push_back(*new Dispatch(*this, peer, plea, false));
  }
  moved |= transmit(peer.urgent);
  while (peer.away && !peer.lenders.empty()) Dispatch::of(peer.lenders.front()).end_send();

  if (peer.urgent.empty() && peer.ready.empty() && peer.lenders.empty()) return moved;
  if (moved || !peer.backlog_hook.is_linked()) peer.stuck_since = Clock::now();
  if (!peer.backlog_hook.is_linked()) backlog_.push_back(peer);
  return moved;
}

bool TaggedOutbox::lose_patience(TaggedPeer& peer, Clock::time_point now) const {
  const Clock::duration stuck = now - peer.stuck_since;
  // Providers do not tell a peer that computes from one that cannot be reached.
  if (!peer.reached && stuck > std::chrono::seconds(settings().tcp_timeout) &&
      !std::exchange(peer.reported, true)) {
    log("{} has not connected to rank {} in {} s: it is computing or out of reach; still trying",
        offload_.transport().provider(), peer.id, settings().tcp_timeout);
  }
  if (peer.lenders.empty() || stuck < (peer.reached ? patience : patience_for_a_connection)) {
    return false;
  }
  peer.away = true;
  return true;
}

bool TaggedOutbox::push() {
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
