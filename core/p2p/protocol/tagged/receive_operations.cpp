#include "core/p2p/protocol/tagged/receive_operations.hpp"

namespace weft::tagged {
namespace {

constexpr Count longest_early_fetch = 4096;

std::span<std::byte> first_bytes(const Data& data, Count bytes) {
  return {data.base, static_cast<std::size_t>(bytes)};
}

void count_if_long(Share& share, ReceiveQueue& queue, Count bytes) {
  if (bytes > queue.fabric.endpoints.config.limits.eager) share.set(queue.bulk);
}

void end_receive(Receive& receive, Staging& staging) {
  if (!staging.bytes().empty())
    receive.into.write(0, staging.bytes().data(), receive.status().bytes);
  receive.end_transfer(nullptr);
}

}  // namespace

bool ReceiveQueue::take(TaggedEndpoint& from, const Envelope& envelope, int source,
                        const Announcement& message, Receive& receive) {
  ++from.received;
  end_match(from, {source, envelope.tag, message.length, charge_of(envelope)}, receive);
  if (!envelope.awaits_answer()) return false;
  const Count piece =
      std::min<Count>(message.piece, fabric.piece_for(receive.into.layout != nullptr));
  const Notice answer{.kind = Notice::Kind::taken,
                      .number = message.number,
                      .stream = from.streams.next(),
                      .bytes = receive.status().bytes,
                      .count = static_cast<std::uint64_t>(piece)};
  const bool is_announced = envelope.kind == MessageKind::announced;
  const bool streams = is_announced && answer.bytes > 0 && from.loss == nullptr;
  if (is_announced) ++announced;
  if (streams) begin(*new (fabric.blocks) Stream(*this, from, receive, piece));
  sender.notify(from, answer);
  if (is_announced && !streams) receive.end_transfer(answer.bytes > 0 ? from.loss : nullptr);
  return is_announced;
}

Posting::Posting(ReceiveQueue& queue, ContextId address, TaggedEndpoint& from, Receive& receive)
    : queue_(queue), receive_(receive), from_(from), address_(address) {
  posted_.set(queue.posted);
  open_.set(from.open_receives);
  count_if_long(bulk_, queue, receive.into.bytes);
  constexpr Count least = sizeof(Announcement);
  const Count size = std::min(receive.into.bytes, queue.fabric.longest_whole);
  if (receive.into.layout != nullptr || size < least) {
    room_ = staging_.resize(queue.fabric.blocks, std::max(size, least));
  } else {
    room_ = first_bytes(receive.into, size);
    std::memcpy(overwritten_.data(), room_.data(), least);
  }
}

bool Posting::begin() {
  const Fabric& fabric = queue_.fabric;
  return fabric.transport->post(
      from_.peer, fabric.layout.pattern_of(address_, receive_.pattern.tag), room_, *this);
}

void Posting::begin_withdrawal(const Error* cause) {
  if (state_ == State::withdrawing) return;
  if (cause != nullptr) cause_ = std::make_unique<Error>(*cause);
  if (std::exchange(state_, State::withdrawing) == State::posted) {
    queue_.fabric.transport->cancel(*this);
  }
}

void Posting::withdraw(const Error* cause) {
  TaggedTransport& transport = *queue_.fabric.transport;
  begin_withdrawal(cause);
  // Most providers have answered by now, and then the receive is done as a software one would be.
  transport.poll();
}

void Posting::recall() {
  if (state_ != State::posted) return;
  state_ = State::recalling;
  queue_.fabric.transport->cancel(*this);
}

void Posting::abandon_if_lost() {
  if (from_.loss == nullptr) return;
  state_ = State::abandoned;
  hook.unlink();
  for (Share* share : {&open_, &bulk_}) share->reset();
  receive_.delegate = nullptr;
  receive_.end_unmatched(from_.loss);
}

void Posting::finish(const Outcome& outcome) {
  if (state_ == State::abandoned) {
    delete this;
    return;
  }
  receive_.delegate = nullptr;
  const bool cancelled = outcome.kind == Outcome::Kind::cancelled;
  if (cancelled && state_ == State::recalling) {
    state_ = State::recalled;
    return;
  }
  const std::unique_ptr<Posting> self(this);
  hook.unlink();
  if (cancelled && state_ == State::withdrawing) {
    receive_.end_unmatched(cause_.get());
  } else if (cancelled || outcome.kind == Outcome::Kind::failed) {
    receive_.end_unmatched(&queue_.fabric.fail(from_, outcome.cause));
  } else {
    deliver(outcome);
  }
}

void Posting::deliver(const Outcome& outcome) {
  const Envelope envelope = queue_.fabric.layout.envelope_of(outcome.label);
  ++queue_.matched;
  ++from_.arrived;
  // Providers disagree on what the lengths of a truncated message mean.
  Announcement message{outcome.kind == Outcome::Kind::truncated ? unknown_length : outcome.bytes,
                       envelope.detail};
  if (envelope.kind == MessageKind::announced) {
    std::memcpy(&message, room_.data(), sizeof message);
    if (staging_.bytes().empty()) std::memcpy(room_.data(), overwritten_.data(), sizeof message);
  }
  if (!queue_.take(from_, envelope, receive_.pattern.source, message, receive_)) {
    end_receive(receive_, staging_);
  }
}

ContextId Claim::note(const Outcome& found) {
  const Fabric& fabric = queue_.fabric;
  ++queue_.claimed;
  label_ = found.label;
  envelope_ = fabric.layout.envelope_of(label_);
  from_ = &fabric.endpoint(envelope_.sender);
  ++from_->arrived;
  Announcement message{found.bytes, envelope_.detail};
  if (envelope_.kind == MessageKind::announced) {
    const Outcome fetched =
        fabric.transport->fetch_now(label_, std::as_writable_bytes(std::span(&message, 1)), *this);
    if (fetched.kind != Outcome::Kind::done) {
      fail(ErrorClass::other, "{} cannot give the length of a message from rank {}: {}",
           fabric.transport->provider(), envelope_.sender, fetched.cause);
    }
    state_ = State::fetched;
  } else if (message.length > fabric.limits.prompt) {
    bulk_.set(queue_.held_bulk);
  }
  tag = envelope_.tag;
  length = message.length;
  sender = envelope_.sender;
  number = message.number;
  piece_ = message.piece;
  sender_waits = envelope_.kind != MessageKind::eager;
  return envelope_.context;
}

void Claim::fetch_if_short() {
  // A claimed message stays in such a transport's list, which it walks for every other message.
  const TaggedLimits& limits = queue_.fabric.limits;
  const Count longest = std::max(longest_early_fetch, limits.unexpected != 0 ? limits.prompt : 0);
  if (state_ == State::held && length <= longest) fetch(stage());
}

void Claim::fetch(std::span<std::byte> room) {
  room_ = room;
  state_ = State::fetching;
  --from_->arrived;
  bulk_.reset();
  if (from_->loss == nullptr) count_if_long(bulk_, queue_, length);
  queue_.begin(*this);
}

bool Claim::begin() {
  if (!queue_.fabric.transport->fetch(label_, room_, *this)) return false;
  if (length > queue_.fabric.limits.prompt) from_->fetches.push_back(*this);
  return true;
}

void Claim::hand_to(Receive& receive) {
  taker_ = &receive;
  if (queue_.take(*from_, envelope_, source, {length, number, piece_}, receive)) {
    delete this;
  } else if (state_ == State::fetched) {
    deliver();
  } else if (state_ == State::held && from_->loss != nullptr &&
             length > queue_.fabric.limits.prompt) {
    // The bytes are with their sender, so the fetch may never end. It is still made, because a
    // provider knows a claimed message by this object's address until then.
    wanted_ = false;
    taker_ = nullptr;
    fetch(stage());
    receive.end_transfer(from_->loss);
  } else {
    open_.set(from_->open_receives);
    const bool direct = receive.into.layout == nullptr && length <= receive.into.bytes;
    if (state_ == State::held) fetch(direct ? first_bytes(receive.into, length) : stage());
  }
}

// Some providers never let the sender of a discarded message finish, so it is fetched instead.
void Claim::drop() {
  wanted_ = false;
  ++from_->received;
  from_->release(charge_of(envelope_));
  if (envelope_.awaits_answer()) {
    queue_.sender.notify(*from_,
                         {.kind = Notice::Kind::taken, .number = number, .tag = refused ? 1 : 0});
  }
  if (state_ == State::fetched) {
    delete this;
  } else if (state_ == State::held) {
    fetch(stage());
  }
}

void Claim::abandon() {
  fetch_hook.unlink();
  for (Share* share : {&open_, &bulk_}) share->reset();
  if (taker_ == nullptr) return;
  wanted_ = false;
  std::exchange(taker_, nullptr)->end_transfer(from_->loss);
}

void Claim::finish(const Outcome& outcome) {
  state_ = State::fetched;
  fetch_hook.unlink();
  bulk_.reset();
  ++from_->arrived;
  if (outcome.kind != Outcome::Kind::done) failure_ = &queue_.fabric.fail(*from_, outcome.cause);
  if (taker_ != nullptr) {
    deliver();
  } else if (!wanted_) {
    delete this;
  }
}

void Claim::deliver() {
  const std::unique_ptr<Claim> self(this);
  failure_ != nullptr ? taker_->end_transfer(failure_) : end_receive(*taker_, staging_);
}

Stream::Stream(ReceiveQueue& queue, TaggedEndpoint& from, Receive& receive, Count piece)
    : queue_(queue),
      from_(from),
      number_(from.streams.add(*this)),
      receive_(receive),
      piece_(std::min(piece, rest())) {
  open_.set(from.open_receives);
  count_if_long(bulk_, queue, rest());
  if (receive.into.layout != nullptr) staging_.resize(queue.fabric.blocks, piece_);
}

bool Stream::begin() {
  const Fabric& fabric = queue_.fabric;
  std::byte* const place =
      receive_.into.layout != nullptr ? staging_.bytes().data() : receive_.into.base + received_;
  return fabric.transport->post(from_.peer, {.tag = fabric.layout.stream_tag(number_)},
                                {place, static_cast<std::size_t>(std::min(rest(), piece_))}, *this);
}

void Stream::give_up() {
  hook.is_linked() ? finish({.kind = Outcome::Kind::cancelled, .label = {}})
                   : queue_.fabric.transport->cancel(*this);
}

void Stream::abandon() {
  abandoned_ = true;
  for (Share* share : {&open_, &bulk_}) share->reset();
  from_.streams.remove(number_);
  receive_.end_transfer(from_.loss);
}

void Stream::finish(const Outcome& outcome) {
  if (abandoned_) {
    delete this;
    return;
  }
  if (outcome.kind == Outcome::Kind::done) {
    ++from_.arrived;
    if (receive_.into.layout != nullptr) {
      receive_.into.write(received_, staging_.bytes().data(), outcome.bytes);
    }
    received_ += outcome.bytes;
    if (rest() > 0 && from_.loss == nullptr) return queue_.begin(*this);
  }
  const std::unique_ptr<Stream> self(this);
  from_.streams.remove(number_);
  receive_.end_transfer(rest() == 0 ? nullptr : &queue_.fabric.fail(from_, outcome.cause));
}

}  // namespace weft::tagged
