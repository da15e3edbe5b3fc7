#include "core/p2p/intakes.hpp"

#include "core/p2p/offload.hpp"
#include "core/p2p/receive.hpp"

namespace weft {
namespace {

std::span<std::byte> first_bytes(const Data& data, Count bytes) {
  return {data.base, static_cast<std::size_t>(bytes)};
}

Count announced_length(std::span<const std::byte> room) {
  Announcement announcement;
  std::memcpy(&announcement, room.data(), sizeof announcement);
  return announcement.length;
}

}  // namespace

Posting::Posting(TaggedInbox& inbox, ContextId address, Ref<const PeerList> peers, Receive& receive)
    : inbox_(inbox),
      receive_(receive),
      address_(address),
      peers_(std::move(peers)),
      peer_(inbox.offload_.peer((*peers_)[receive.status_.source])),
      bulk_(inbox.bulk_, receive.into.bytes) {
  const Count size = std::min(receive.into.bytes, inbox.offload_.limits().largest);
  room_ = receive.into.layout == nullptr && size > 0 ? first_bytes(receive.into, size)
                                                     : staging_.resize(std::max<Count>(size, 1));
}

bool Posting::begin() {
  Offload& offload = inbox_.offload_;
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
    receive_.end_inflow(cause_.get());
  } else if (cancelled && state_ == State::cancelling) {
    receive_.status_ = {.cancelled = true};
    receive_.complete();
  } else if (cancelled || outcome.kind == Outcome::Kind::failed) {
    inbox_.offload_.lose(peer_, outcome.cause);
    receive_.end_inflow(peer_.loss.get());
  } else {
    deliver(outcome);
  }
}

void Posting::deliver(const Outcome& outcome) {
  const TaggedEnvelope envelope = inbox_.offload_.layout().envelope_of(outcome.label);
  Status& status = receive_.status_;
  ++inbox_.offload_.counters().matched;
  // Providers disagree on what the lengths of a truncated message mean.
  Count length = 0;
  if (outcome.kind == Outcome::Kind::truncated) {
    status.tag = envelope.tag;
    status.bytes = receive_.into.bytes;
    receive_.set_error({ErrorClass::truncate,
                        text("a message from rank {} with tag {} is longer than the receive buffer "
                             "of {} bytes",
                             status.source, status.tag, status.bytes)});
  } else {
    length = envelope.manner == Manner::announced ? announced_length(room_) : outcome.bytes;
    receive_.note_envelope(status.source, envelope.tag, length);
  }
  inbox_.take(peer_, envelope, length, receive_);
  if (envelope.manner == Manner::announced) return;
  if (!staging_.bytes().empty()) receive_.into.write(0, room_.data(), status.bytes);
  receive_.complete();
}

void Claim::note(const Outcome& found) {
  Offload& offload = inbox_.offload_;
  label_ = found.label;
  envelope_ = offload.layout().envelope_of(label_);
  length_ = found.bytes;
  if (envelope_.manner != Manner::announced) return;
  Announcement announcement;
  const Outcome fetched = offload.transport().fetch_now(
      label_, std::as_writable_bytes(std::span(&announcement, 1)), *this);
  if (fetched.kind != Outcome::Kind::done) {
    fail(ErrorClass::other, "{} cannot give the length of a message from rank {}: {}",
         offload.transport().provider(), envelope_.source, fetched.cause);
  }
  length_ = announcement.length;
  peer_ = &offload.peer(static_cast<PeerId>(announcement.sender));
  state_ = State::fetched;
}

void Claim::identify(const PeerList& peers) {
  peer_ = &inbox_.offload_.peer(peers[envelope_.source]);
}

void Claim::fetch(std::span<std::byte> room) {
  room_ = room;
  state_ = State::fetching;
  bulk_.emplace(inbox_.bulk_, length_);
  inbox_.begin(*this);
}

bool Claim::begin() { return inbox_.offload_.transport().fetch(label_, room_, *this); }

void Claim::hand_to(Receive& receive) {
  taker_ = &receive;
  inbox_.take(*peer_, envelope_, length_, receive);
  if (envelope_.manner == Manner::announced) {
    delete this;
  } else if (state_ == State::fetched) {
    deliver();
  } else if (state_ == State::held) {
    const bool direct = receive.into.layout == nullptr && length_ <= receive.into.bytes;
    fetch(direct ? first_bytes(receive.into, length_) : staging_.resize(length_));
  }
}

// Some providers never let the sender of a discarded message finish, so it is fetched instead.
void Claim::drop() {
  wanted_ = false;
  if (envelope_.manner == Manner::announced) {
    Offload& offload = inbox_.offload_;
    offload.consumed(*peer_, length_);
    offload.outbox().notify(*peer_, {.kind = Notice::Kind::taken, .envelope = envelope_}, true);
  }
  if (state_ == State::fetched) {
    delete this;
  } else if (state_ == State::held) {
    fetch(staging_.resize(length_));
  }
}

void Claim::finish(const Outcome& outcome) {
  state_ = State::fetched;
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
    return taker_->end_inflow(peer_->loss.get());
  }
  if (!staging_.bytes().empty()) taker_->into.write(0, room_.data(), taker_->status_.bytes);
  taker_->complete();
}

Stream::Stream(TaggedInbox& inbox, TaggedPeer& peer, std::uint64_t tag, Receive& receive)
    : inbox_(inbox),
      peer_(peer),
      tag_(tag),
      receive_(receive),
      bulk_(inbox.bulk_, receive.status_.bytes) {
  const Count wanted = receive.status_.bytes;
  rest_ =
      receive.into.layout == nullptr ? first_bytes(receive.into, wanted) : staging_.resize(wanted);
}

bool Stream::begin() {
  const auto largest = static_cast<std::size_t>(inbox_.offload_.limits().largest);
  return inbox_.offload_.transport().post(peer_.id, {.tag = tag_},
                                          rest_.first(std::min(rest_.size(), largest)), *this);
}

void Stream::finish(const Outcome& outcome) {
  const bool done = outcome.kind == Outcome::Kind::done;
  if (done) rest_ = rest_.subspan(static_cast<std::size_t>(outcome.bytes));
  if (done && !rest_.empty()) return inbox_.begin(*this);
  const std::unique_ptr<Stream> self(this);
  if (!done) {
    inbox_.offload_.lose(peer_, outcome.cause);
    return receive_.end_inflow(peer_.loss.get());
  }
  if (!staging_.bytes().empty()) {
    receive_.into.write(0, staging_.bytes().data(), receive_.status_.bytes);
  }
  receive_.complete();
}

}  // namespace weft
