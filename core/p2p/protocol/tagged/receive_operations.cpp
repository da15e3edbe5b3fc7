#include "core/p2p/protocol/tagged/receive_operations.hpp"

#include "core/p2p/protocol/tagged/tagged_protocol.hpp"
#include "core/p2p/request/receive.hpp"

namespace weft {
namespace {

std::span<std::byte> first_bytes(const Data& data, Count bytes) {
  return {data.base, static_cast<std::size_t>(bytes)};
}

}  // namespace

Posting::Posting(TaggedMatcher& inbox, ContextId address, TaggedEndpoint& peer, Receive& receive)
    : inbox_(inbox),
      receive_(receive),
      address_(address),
      peer_(peer),
      bulk_(inbox.bulk_, receive.into.bytes) {
  constexpr Count least = sizeof(Announcement);
  const Count size = std::min(receive.into.bytes, inbox.offload_.limits().largest);
  if (receive.into.layout != nullptr || size < least) {
    room_ = staging_.resize(std::max(size, least));
  } else {
    room_ = first_bytes(receive.into, size);
    std::memcpy(overwritten_.data(), room_.data(), least);
  }
}

bool Posting::begin() {
  TaggedProtocol& offload = inbox_.offload_;
  return offload.transport().post(
      peer_.id, offload.layout().pattern_of(address_, receive_.status_.tag), room_, *this);
}

void Posting::cancel() {
  TaggedTransport& transport = inbox_.offload_.transport();
  state_ = State::cancelling;
  transport.cancel(*this);
  // Most providers have answered by now, and then the receive is done as a software one would be.
  transport.poll();
}

void Posting::give_up(const Error& cause) {
  if (state_ != State::posted) return;
  cause_ = std::make_unique<Error>(cause);
  cancel();
}

void Posting::finish(const Outcome& outcome) {
  --inbox_.posted_;
  receive_.posting_ = nullptr;
  const bool cancelled = outcome.kind == Outcome::Kind::cancelled;
  if (cancelled && state_ == State::recalling) {
    state_ = State::recalled;
    return;
  }
  const std::unique_ptr<Posting> self(this);
  hook.unlink();
  if (cancelled && cause_) {
    receive_.end_transfer(cause_.get());
  } else if (cancelled && state_ == State::cancelling) {
    receive_.status_ = {.cancelled = true};
    receive_.complete();
  } else if (cancelled || outcome.kind == Outcome::Kind::failed) {
    inbox_.offload_.lose(peer_, outcome.cause);
    receive_.end_transfer(peer_.loss.get());
  } else {
    deliver(outcome);
  }
}

void Posting::deliver(const Outcome& outcome) {
  const TaggedEnvelope envelope = inbox_.offload_.layout().envelope_of(outcome.label);
  Status& status = receive_.status_;
  ++inbox_.offload_.counters().matched;
  inbox_.note_arrival();
  Announcement message{outcome.bytes, envelope.detail};
  if (envelope.kind == MessageKind::announced) {
    std::memcpy(&message, room_.data(), sizeof message);
    if (staging_.bytes().empty()) std::memcpy(room_.data(), overwritten_.data(), sizeof message);
  }
  // Providers disagree on what the lengths of a truncated message mean.
  if (outcome.kind == Outcome::Kind::truncated) {
    status.tag = envelope.tag;
    status.bytes = message.length = receive_.into.bytes;
    receive_.set_error({ErrorClass::truncate,
                        text("a message from rank {} with tag {} is longer than the receive buffer "
                             "of {} bytes",
                             status.source, status.tag, status.bytes)});
  } else {
    receive_.note_envelope(status.source, envelope.tag, message.length);
  }
  inbox_.take(peer_, envelope, message, receive_);
  if (envelope.kind == MessageKind::announced) return;
  if (!staging_.bytes().empty()) receive_.into.write(0, room_.data(), status.bytes);
  receive_.complete();
}

void Claim::note(const Outcome& found) {
  TaggedProtocol& offload = inbox_.offload_;
  label_ = found.label;
  envelope_ = offload.layout().envelope_of(label_);
  peer_ = &offload.peer(envelope_.sender);
  message_ = {found.bytes, envelope_.detail};
  inbox_.note_arrival();
  if (is_bulk()) ++inbox_.held_bulk_;
  if (envelope_.kind != MessageKind::announced) return;
  const Outcome fetched =
      offload.transport().fetch_now(label_, std::as_writable_bytes(std::span(&message_, 1)), *this);
  if (fetched.kind != Outcome::Kind::done) {
    fail(ErrorClass::other, "{} cannot give the length of a message from rank {}: {}",
         offload.transport().provider(), envelope_.sender, fetched.cause);
  }
  state_ = State::fetched;
}

bool Claim::is_bulk() const {
  return envelope_.kind != MessageKind::announced &&
         message_.length > inbox_.offload_.limits().prompt;
}

void Claim::fetch(std::span<std::byte> room) {
  room_ = room;
  state_ = State::fetching;
  --inbox_.arrived_;
  if (is_bulk()) --inbox_.held_bulk_;
  bulk_.emplace(inbox_.bulk_, message_.length);
  inbox_.begin(*this);
}

bool Claim::begin() { return inbox_.offload_.transport().fetch(label_, room_, *this); }

void Claim::hand_to(Receive& receive) {
  taker_ = &receive;
  const Count length = message_.length;
  inbox_.take(*peer_, envelope_, message_, receive);
  if (envelope_.kind == MessageKind::announced) {
    delete this;
  } else if (state_ == State::fetched) {
    deliver();
  } else if (state_ == State::held) {
    const bool direct = receive.into.layout == nullptr && length <= receive.into.bytes;
    fetch(direct ? first_bytes(receive.into, length) : staging_.resize(length));
  }
}

// Some providers never let the sender of a discarded message finish, so it is fetched instead.
void Claim::drop() {
  wanted_ = false;
  TaggedProtocol& offload = inbox_.offload_;
  offload.consumed(*peer_, envelope_);
  if (envelope_.awaits_answer()) {
    offload.outbox().notify(
        *peer_, {.kind = Notice::Kind::taken, .number = static_cast<Index>(message_.number)}, true);
  }
  if (state_ == State::fetched) {
    delete this;
  } else if (state_ == State::held) {
    fetch(staging_.resize(message_.length));
  }
}

void Claim::finish(const Outcome& outcome) {
  state_ = State::fetched;
  bulk_.reset();
  inbox_.note_arrival();
  if (outcome.kind != Outcome::Kind::done) failure_ = outcome.cause;
  if (taker_ != nullptr) {
    deliver();
  } else if (!wanted_) {
    delete this;
  }
}

void Claim::deliver() {
  const std::unique_ptr<Claim> self(this);
  if (failure_ != nullptr) {
    inbox_.offload_.lose(*peer_, failure_);
    return taker_->end_transfer(peer_->loss.get());
  }
  if (!staging_.bytes().empty()) taker_->into.write(0, room_.data(), taker_->status_.bytes);
  taker_->complete();
}

Stream::Stream(TaggedMatcher& inbox, TaggedEndpoint& peer, Receive& receive)
    : inbox_(inbox),
      peer_(peer),
      number_(inbox.streams_.add(*this)),
      receive_(receive),
      bulk_(inbox.bulk_, receive.status_.bytes) {
  const Count wanted = receive.status_.bytes;
  rest_ =
      receive.into.layout == nullptr ? first_bytes(receive.into, wanted) : staging_.resize(wanted);
}

bool Stream::begin() {
  TaggedProtocol& offload = inbox_.offload_;
  const auto largest = static_cast<std::size_t>(offload.limits().largest);
  return offload.transport().post(peer_.id, {.tag = offload.layout().stream_tag(number_)},
                                  rest_.first(std::min(rest_.size(), largest)), *this);
}

void Stream::give_up_on(const TaggedEndpoint& lost) {
  if (&lost != &peer_) return;
  hook.is_linked() ? finish({.kind = Outcome::Kind::cancelled, .label = {}})
                   : inbox_.offload_.transport().cancel(*this);
}

void Stream::finish(const Outcome& outcome) {
  bool done = outcome.kind == Outcome::Kind::done;
  if (done) inbox_.note_arrival();
  if (done) rest_ = rest_.subspan(static_cast<std::size_t>(outcome.bytes));
  if (done && !rest_.empty() && !peer_.loss) return inbox_.begin(*this);
  done &= rest_.empty();
  const std::unique_ptr<Stream> self(this);
  if (!done) {
    inbox_.offload_.lose(peer_, outcome.cause);
    return receive_.end_transfer(peer_.loss.get());
  }
  if (!staging_.bytes().empty()) {
    receive_.into.write(0, staging_.bytes().data(), receive_.status_.bytes);
  }
  receive_.complete();
}

}  // namespace weft
