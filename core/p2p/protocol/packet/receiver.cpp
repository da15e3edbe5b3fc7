#include "core/p2p/protocol/packet/receiver.hpp"

#include <algorithm>

#include "core/p2p/protocol/packet/rendezvous.hpp"
#include "core/p2p/protocol/packet/stored_message.hpp"
#include "core/transport/ring_ends.hpp"

namespace weft::packet {
namespace {

constexpr Count shortest_absorbed = 1024;

[[noreturn]] void fail_protocol(const Endpoint& from, Header header) {
  fail(ErrorClass::intern, "process {} sent a packet of kind {} out of turn or of the wrong size",
       from.peer, static_cast<unsigned>(header.kind));
}

// The target that a packet of message bytes continues, or null.
ReceiveTarget* target_for(PacketEndpoint& from, Header header, Count size) {
  ReceiveTarget* target = nullptr;
  if (kind_of(header) == Packet::more) {
    target = from.arriving;
  } else if (kind_of(header) == Packet::data && !from.accepted.empty()) {
    target = &from.accepted.front();
  }
  return target != nullptr && size <= target->expected - target->arrived ? target : nullptr;
}

// Returns whether that was the last of the bytes.
bool feed(PacketEndpoint& from, ReceiveTarget& target, std::span<const std::byte> payload) {
  const Count kept = std::min(std::ssize(payload), target.into.bytes - target.arrived);
  std::byte* place = displace(target.into.base, target.arrived);
  const bool plain_and_long = target.into.layout == nullptr && kept >= shortest_absorbed;
  if (kept <= 0 || (target.into.layout == nullptr && payload.data() == place) ||
      (plain_and_long && target.absorb(target.arrived, payload.first(kept)))) {
    // Nothing is left to copy.
  } else if (plain_and_long && from.local != nullptr) {
    from.local->copy_out(place, payload.first(kept), target.expected);
  } else {
    target.into.write(target.arrived, payload.data(), kept);
  }
  target.arrived += std::ssize(payload);
  return target.arrived == target.expected;
}

}  // namespace

void Receiver::attach(PeerId peer, const Transport& route, RingReceiver* ring) {
  Endpoint& from = endpoints_[peer];
  from.route = route.name();
  if (from.loss == nullptr) from.ring_receiver = ring;
}

// In place, since old messages may still point to the endpoint.
void Receiver::renew(PeerId peer) {
  Endpoint* old = endpoints_.find(peer);
  if (old == nullptr || old->loss == nullptr) return;
  old->loss = nullptr;
  old->credit = Credit(endpoints_.config.limits);
  endpoints_.contexts.remove_loss(peer);
}

bool Receiver::owes(PeerId peer) {
  const PacketEndpoint& to = as_packet(endpoints_[peer]);
  return to.numbered.size() > 0 || !Sender::is_drained(to);
}

// Takes a run of whole messages for one lane, each of which fits a posted receive.
bool Receiver::drain(PeerId peer, RingReceiver& ring) {
  const ContextId address = ring.record().header.context;
  Matcher* lane = endpoints_.contexts.find(address);
  PacketEndpoint& from = as_packet(endpoints_[peer]);
  if (lane == nullptr || from.loss != nullptr || from.arriving != nullptr) return true;
  if (lane->only_keeps()) return keep_short_messages(from, *lane, ring);

  const Request* const awaited = awaited_;
  for (std::uint64_t size = ring.size_shown(); ring.shows(message_kind, address, size);
       size = ring.size_shown()) {
    const auto length = static_cast<Count>(size);
    const Arrival message{ring.record().header.source, ring.record().header.tag, length,
                          charge_for(length)};
    auto* receive = static_cast<Receive*>(lane->find_receive(message.source, message.tag));
    if (receive == nullptr || !receive->is_plain() || length > receive->into.bytes) [[unlikely]]
      break;
    lane->withdraw(*receive);
    end_match(from, message, length, receive->status_of_match());
    receive->end_plainly();
    ring.take(receive->into.base, size);
    if (receive == awaited) [[unlikely]]
      return false;
  }
  return true;
}

// Credit bounds the run.
[[gnu::noinline]] bool Receiver::keep_short_messages(PacketEndpoint& from, Matcher& lane,
                                                     RingReceiver& ring) {
  if (&lane == postponed_ && ring.shows(message_kind, lane.address, ring.size_shown())) {
    // What is behind a message that nobody asks for must not wait for ever.
    from.postponed_at = from.postponed_at.value_or(immediate_receives_);
    if (immediate_receives_ - *from.postponed_at < immediate_receives_per_poll) return false;
  }
  from.postponed_at.reset();
  for (std::uint64_t size = ring.size_shown();
       size <= Record::first_bytes && ring.shows(message_kind, lane.address, size);
       size = ring.size_shown()) {
    auto* message =
        new (endpoints_.blocks) StoredMessage(from, ring.record().header, static_cast<Count>(size));
    message->make_room(endpoints_.blocks);
    ring.take(message->into.base, size);
    message->end_transfer(nullptr);
    const bool sought = &lane == sought_lane_ && sought_.fits(message->source, message->tag);
    endpoints_.keep(&lane, *message);
    if (sought) {
      sought_lane_ = nullptr;
      return false;
    }
  }
  return true;
}

bool Receiver::deliver(PeerId peer, Header header, std::span<const std::byte> payload) {
  PacketEndpoint& from = as_packet(endpoints_[peer]);
  const auto control = [&] {
    Control value;
    if (payload.size() != sizeof value) fail_protocol(from, header);
    std::memcpy(&value, payload.data(), sizeof value);
    if (value.bytes < 0) fail_protocol(from, header);
    if (is_counted_control(header)) ++from.controls_arrived;
    return value;
  };
  if (from.loss != nullptr) return true;

  switch (const Packet packet = kind_of(header)) {
    case Packet::number:
      from.next_number = control().number;
      break;
    case Packet::message:
    case Packet::numbered:
      begin_message(from, header, payload);
      break;
    case Packet::more:
    case Packet::data: {
      ReceiveTarget* target = target_for(from, header, std::ssize(payload));
      if (target == nullptr) fail_protocol(from, header);
      if (!feed(from, *target, payload)) break;
      (packet == Packet::more ? *std::exchange(from.arriving, nullptr) : end_stream(from))
          .end_transfer(nullptr);
      break;
    }
    case Packet::rts:
      hear_rts(from, header, control());
      break;
    case Packet::put:
      Sender::hear_put(from, control());
      break;
    case Packet::fin:
      if (from.accepted.empty() || from.local == nullptr || !from.local->offers_single_copy()) {
        fail_protocol(from, header);
      }
      end_stream(from).end_transfer(nullptr);
      break;
    case Packet::cts:
      sender_.hear_cts(from, control());
      break;
    case Packet::cancel:
      hear_cancel(from, header, control());
      break;
    case Packet::cancelled:
      sender_.hear_cancelled(from, control());
      break;
    case Packet::credit:
      if (from.link == nullptr) fail_protocol(from, header);
      from.credit.add(control().bytes);
      break;
    case Packet::signal: {
      const Control rest = control();
      endpoints_.host.hear(peer,
                           {static_cast<std::uint32_t>(header.tag),
                            static_cast<PeerId>(header.source),
                            header.context,
                            {rest.number, rest.flag, static_cast<std::uint32_t>(rest.address >> 32),
                             static_cast<std::uint32_t>(rest.address)}});
      break;
    }
    default:
      fail_protocol(from, header);
  }
  return awaited_ == nullptr || !awaited_->done();
}

// A message for a bare context comes with the wildcard, and gets the oldest receive's tag.
inline Matcher* Receiver::lane_for(Header& envelope) const {
  Matcher* lane = endpoints_.contexts.find(envelope.context);
  if (envelope.tag == any_tag) [[unlikely]] {
    const auto posted = lane != nullptr ? lane->posted() : std::vector<PostedReceive*>();
    envelope.tag = posted.empty() ? 0 : std::max(posted.front()->pattern.tag, 0);
  }
  return lane;
}

void Receiver::begin_message(PacketEndpoint& from, Header envelope,
                             std::span<const std::byte> payload) {
  const Count length = envelope.length;
  if (from.arriving != nullptr || std::ssize(payload) > length) fail_protocol(from, envelope);
  const bool numbered = kind_of(envelope) == Packet::numbered;
  Matcher* lane = lane_for(envelope);
  ReceiveTarget* target = lane ? lane->take_receive(envelope.source, envelope.tag) : nullptr;
  if (target != nullptr) {
    end_match(from, {envelope.source, envelope.tag, length, charge_for(length)},
              static_cast<Receive&>(*target));
    target->expected = length;
    if (numbered) release_sender(from, from.next_number);
  } else {
    auto* message = new (endpoints_.blocks) StoredMessage(from, envelope, length);
    message->make_room(endpoints_.blocks);
    message->number = from.next_number;
    message->sender_waits = numbered;
    endpoints_.keep(lane, *message);
    target = message;
  }
  if (feed(from, *target, payload)) {
    target->end_transfer(nullptr);
  } else if (from.loss != nullptr) {
    target->end_transfer(from.loss);  // No link could be had for the answer.
  } else {
    from.arriving = target;
  }
}

void Receiver::hear_rts(PacketEndpoint& from, Header envelope, const Control& rts) {
  Matcher* lane = lane_for(envelope);
  if (PostedReceive* found = lane ? lane->take_receive(envelope.source, envelope.tag) : nullptr) {
    end_match(from, {envelope.source, envelope.tag, rts.bytes, 0}, static_cast<Receive&>(*found));
    return send_cts(from, rts.number, rts.bytes, *found, rts.address);
  }
  auto* message = new (endpoints_.blocks) StoredMessage(from, envelope, rts.bytes);
  message->note_rts(rts);
  if (rts.flag != 0 && rts.bytes <= endpoints_.config.limits.eager) {
    if (from.starved.empty()) endpoints_.note_starvation(from);
    message->starve();
  }
  endpoints_.keep(lane, *message);
}

void Receiver::hear_cancel(PacketEndpoint& from, Header envelope, const Control& request) {
  if (from.arriving != nullptr) fail_protocol(from, envelope);
  Matcher* lane = endpoints_.contexts.find(envelope.context);
  UnexpectedMessage* message = lane ? lane->find_numbered(from.peer, request.number) : nullptr;
  if (message == nullptr) return;  // Too late: the sender gets a CTS.
  lane->remove(*message);
  static_cast<StoredMessage*>(message)->cancel();
  sender_.send_control(from, header_of(Packet::cancelled), request);
}

std::byte* Receiver::landing(PeerId peer, Header header, Count size) {
  const ReceiveTarget* target = target_for(as_packet(endpoints_[peer]), header, size);
  if (target == nullptr || target->into.layout != nullptr ||
      size > target->into.bytes - target->arrived) {
    return nullptr;
  }
  return target->into.base + target->arrived;
}

}  // namespace weft::packet
