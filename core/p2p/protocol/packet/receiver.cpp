#include "core/p2p/protocol/packet/receiver.hpp"

#include <algorithm>

#include "core/p2p/match/matcher.hpp"
#include "core/p2p/progress/engine.hpp"
#include "datatypes/copy_bytes.hpp"

namespace weft {
namespace {

[[noreturn]] void fail_protocol(const Endpoint& endpoint, Header header) {
  fail(ErrorClass::intern, "process {} sent a packet of kind {} out of turn or of the wrong size",
       endpoint.peer, static_cast<unsigned>(header.kind));
}

bool is_numbered(Header envelope) { return static_cast<Packet>(envelope.kind) == Packet::numbered; }

// The inflow that a packet of message bytes continues, or null.
ReceiveTarget* inflow_for(Endpoint& endpoint, Header header, Count size) {
  ReceiveTarget* target = nullptr;
  if (static_cast<Packet>(header.kind) == Packet::more) {
    target = endpoint.arriving;
  } else if (static_cast<Packet>(header.kind) == Packet::data && !endpoint.accepted.empty()) {
    target = &endpoint.accepted.front();
  }
  return target != nullptr && size <= target->expected - target->arrived ? target : nullptr;
}

constexpr Count shortest_absorbed = 1024;

// Returns whether that was the last of the bytes.
bool feed(Endpoint& endpoint, ReceiveTarget& target, std::span<const std::byte> payload,
          bool doomed = false) {
  const Count kept = std::min(std::ssize(payload), target.into.bytes - target.arrived);
  std::byte* place = displace(target.into.base, target.arrived);
  if (kept > 0 && target.into.layout != nullptr) {
    target.into.write(target.arrived, payload.data(), kept);
  } else if (kept > 0 && payload.data() != place &&
             (kept < shortest_absorbed || !target.absorb(target.arrived, payload.first(kept)))) {
    endpoint.copier_for(target.expected)
        .copy(place, raw_bytes(payload.data(), kept), 0, kept, doomed);
  }
  target.arrived += std::ssize(payload);
  return target.arrived == target.expected;
}

}  // namespace

// Takes a run of whole messages for one lane, each of which fits a posted receive.
bool Inbox::drain(PeerId from, RingReceiver& ring_receiver) {
  const ContextId address = ring_receiver.record().header.context;
  Matcher* matcher = engine_.contexts().find(address);
  Endpoint& endpoint = engine_.endpoint(from);
  if (matcher == nullptr || endpoint.loss || endpoint.arriving != nullptr) return true;
  if (matcher->only_keeps()) return keep_short_messages(endpoint, *matcher, ring_receiver);

  const Request* const awaited = awaited_;
  Count messages = 0;
  Count bytes = 0;
  bool go_on = true;
  for (std::uint64_t size = ring_receiver.size_shown();
       ring_receiver.shows(message_kind, address, size); size = ring_receiver.size_shown()) {
    const int source = ring_receiver.record().header.source;
    const int tag = ring_receiver.record().header.tag;
    const auto length = static_cast<Count>(size);
    Receive* found = matcher->find_receive(source, tag);
    if (found == nullptr) [[unlikely]]
      break;
    Receive& receive = *found;
    if (receive.into.layout != nullptr || length > receive.into.bytes || receive.has_sequel())
        [[unlikely]] {
      break;
    }
    matcher->withdraw(receive);
    receive.status_.source = source;
    receive.status_.tag = tag;
    receive.status_.bytes = length;
    receive.mark_complete();
    ++messages;
    bytes += length;
    ring_receiver.take(receive.into.base, size);
    if (&receive == awaited) [[unlikely]] {
      go_on = false;
      break;
    }
  }
  received_->add(bytes, messages);
  consumed(endpoint, bytes, messages);
  return go_on;
}

// Credit bounds the run.
[[gnu::noinline]] bool Inbox::keep_short_messages(Endpoint& endpoint, Matcher& matcher,
                                                  RingReceiver& ring_receiver) {
  if (&matcher == postponed_ &&
      ring_receiver.shows(message_kind, matcher.address, ring_receiver.size_shown())) {
    // What is behind a message that nobody asks for must not wait for ever.
    endpoint.postponed_at = endpoint.postponed_at.value_or(engine_.taps());
    if (engine_.taps() - *endpoint.postponed_at < Engine::taps_per_turn) return false;
  }
  endpoint.postponed_at.reset();
  for (std::uint64_t size = ring_receiver.size_shown();
       size <= Record::first_bytes && ring_receiver.shows(message_kind, matcher.address, size);
       size = ring_receiver.size_shown()) {
    const Header& envelope = ring_receiver.record().header;
    const auto length = static_cast<Count>(size);
    auto* message = new UnexpectedMessage(*this, endpoint, envelope.source, envelope.tag, length);
    message->make_room();
    message->state_ = UnexpectedMessage::State::whole;
    ring_receiver.take(message->into.base, size);
    matcher.add(*message);
    received_->add(length);
    raise_event(EventKind::unexpected_message, {length, endpoint.peer, message->tag_});
    if (finds_sought(matcher, message->source_, message->tag_)) return false;
  }
  return true;
}

inline bool Inbox::finds_sought(const Matcher& lane, int source, int tag) {
  if (&lane != sought_.lane || !Matcher::fits(sought_.source, sought_.tag, source, tag)) {
    return false;
  }
  sought_.lane = nullptr;
  return true;
}

bool Inbox::deliver(PeerId from, Header header, std::span<const std::byte> payload) {
  Endpoint& endpoint = engine_.endpoint(from);
  const auto control = [&] {
    Control value;
    if (payload.size() != sizeof value) fail_protocol(endpoint, header);
    std::memcpy(&value, payload.data(), sizeof value);
    if (value.bytes < 0) fail_protocol(endpoint, header);
    return value;
  };
  if (endpoint.loss) return true;

  switch (const auto packet = static_cast<Packet>(header.kind)) {
    case Packet::number:
      endpoint.next_number = control().offer;
      break;
    case Packet::message:
    case Packet::numbered:
      begin_message(endpoint, header, payload);
      break;
    case Packet::more:
    case Packet::data: {
      ReceiveTarget* target = inflow_for(endpoint, header, std::ssize(payload));
      if (target == nullptr) fail_protocol(endpoint, header);
      const bool doomed =
          packet == Packet::data && flood_.overflows(engine_.config().ranks_per_core);
      if (!feed(endpoint, *target, payload, doomed)) break;
      if (packet == Packet::more) {
        endpoint.arriving = nullptr;
      } else {
        end_stream(endpoint);
      }
      target->end_transfer(nullptr);
      break;
    }
    case Packet::rts:
      take_offer(endpoint, header, control());
      break;
    case Packet::put:
      engine_.outbox().place(endpoint, control());
      break;
    case Packet::fin: {
      if (endpoint.accepted.empty() || endpoint.direct_choice == nullptr) {
        fail_protocol(endpoint, header);
      }
      end_stream(endpoint).end_transfer(nullptr);
      break;
    }
    case Packet::cts:
      engine_.outbox().accepted(endpoint, control());
      break;
    case Packet::cancel:
      take_back_offer(endpoint, header, control());
      break;
    case Packet::cancelled:
      engine_.outbox().cancelled(endpoint, control());
      break;
    case Packet::credit:
      if (endpoint.link == nullptr) fail_protocol(endpoint, header);
      endpoint.credit += control().bytes;
      break;
    case Packet::signal:
      engine_.hear(endpoint.peer, signal_in(header));
      break;
    default:
      fail_protocol(endpoint, header);
  }
  return awaited_ == nullptr || !awaited_->done();
}

void Inbox::begin_message(Endpoint& endpoint, Header envelope, std::span<const std::byte> payload) {
  if (endpoint.arriving != nullptr || payload.size() > envelope.length) {
    fail_protocol(endpoint, envelope);
  }
  received_->add(envelope.length);
  Matcher* matcher = engine_.contexts().find(envelope.context);
  Receive* receive = matcher ? matcher->take_receive(envelope.source, envelope.tag) : nullptr;
  if (receive == nullptr) return keep_message(endpoint, matcher, envelope, payload);
  receive->note_envelope(envelope.source, envelope.tag, envelope.length);
  consumed(endpoint, envelope.length);
  if (is_numbered(envelope)) release_sender(endpoint, endpoint.next_number);
  begin_inflow(endpoint, *receive, payload);
}

void Inbox::keep_message(Endpoint& endpoint, Matcher* matcher, Header envelope,
                         std::span<const std::byte> payload) {
  auto* message =
      new UnexpectedMessage(*this, endpoint, envelope.source, envelope.tag, envelope.length);
  message->make_room();
  message->offer_ = endpoint.next_number;
  message->sender_waits_ = is_numbered(envelope);
  if (matcher != nullptr && !matcher->closed()) {
    matcher->add(*message);
    raise_event(EventKind::unexpected_message, {envelope.length, endpoint.peer, envelope.tag});
  } else {
    message->drop();
  }
  begin_inflow(endpoint, *message, payload);
}

void Inbox::begin_inflow(Endpoint& endpoint, ReceiveTarget& target,
                         std::span<const std::byte> payload) {
  if (feed(endpoint, target, payload)) {
    target.end_transfer(nullptr);
  } else {
    endpoint.arriving = &target;
  }
}

void Inbox::take_offer(Endpoint& endpoint, Header envelope, const Control& offer) {
  if (endpoint.direct_choice && suits_direct_copy(offer.bytes)) {
    endpoint.direct_choice->note_vote(offer.bytes, offer.fetching != 0);
  }
  received_->add(offer.bytes);
  Matcher* matcher = engine_.contexts().find(envelope.context);
  if (matcher == nullptr) return release_sender(endpoint, offer.offer);
  if (Receive* receive = matcher->take_receive(envelope.source, envelope.tag)) {
    receive->note_envelope(envelope.source, envelope.tag, offer.bytes);
    return accept(endpoint, offer.offer, *receive, offer.address);
  }
  if (matcher->closed()) return release_sender(endpoint, offer.offer);
  auto* message =
      new UnexpectedMessage(*this, endpoint, envelope.source, envelope.tag, offer.bytes);
  message->offer_ = offer.offer;
  message->offered_at_ = offer.address;
  matcher->add(*message);
  raise_event(EventKind::unexpected_message, {offer.bytes, endpoint.peer, envelope.tag});
  if (offer.starved == 0 || offer.bytes > eager_limit) return;
  if (endpoint.starved.empty()) {
    endpoint.starved_since = Clock::now();
    endpoint.owed_since = endpoint.owed;
  }
  endpoint.starved.push_back(*message);
  if (!endpoint.starving_hook.is_linked()) starving_.push_back(endpoint);
}

void Inbox::take_back_offer(Endpoint& endpoint, Header envelope, const Control& request) {
  Matcher* matcher = engine_.contexts().find(envelope.context);
  UnexpectedMessage* message =
      matcher ? matcher->find_offer(endpoint.peer, request.offer) : nullptr;
  if (message == nullptr) return;  // Too late: the sender gets an acceptance.
  if (static_cast<ReceiveTarget*>(message) == endpoint.arriving) fail_protocol(endpoint, envelope);
  matcher->remove(*message);
  if (message->sender_waits_) consumed(endpoint, message->expected);
  delete message;
  engine_.outbox().send_control(endpoint, header_of(Packet::cancelled), request);
}

Count Inbox::fetch_directly(Endpoint& endpoint, Index offer, const ReceiveTarget& target,
                            PeerAddress source) {
  const Count bytes = target.expected;
  engine_.connect(endpoint);
  PeerMemory* memory = endpoint.loss ? nullptr : endpoint.link->peer_memory();
  if (memory == nullptr) return bytes;
  if (!endpoint.direct_choice)
    endpoint.direct_choice = std::make_unique<SingleCopyChoice>(engine_.config().crowded());
  SingleCopyChoice& choice = *endpoint.direct_choice;
  const bool exchange = engine_.outbox().has_offers();
  // The kernel copies with a string move, and the timings of other messages say nothing of its
  // trap.
  const bool direct = engine_.config().always_direct ||
                      (!traps_string_move(target.into.base, source) &&
                       choice.prefers_direct(bytes, endpoint.copier_for(bytes),
                                             exchange ? endpoint.link->copier() : nullptr));
  if (!direct || !memory->is_open()) return bytes;

  // The sender takes half, unless it has no core or is likely to be fetching a message itself.
  const bool alone = engine_.config().crowded() || exchange;
  const Count left = alone ? 0 : bytes / 2;
  if (!alone) {
    engine_.outbox().send_control(
        endpoint, header_of(Packet::put),
        {.bytes = left, .offer = offer, .address = address_for_peer(target.into.base)});
  }
  const auto start = Clock::now();
  if (!memory->read(target.into.base + left, source + static_cast<PeerAddress>(left),
                    bytes - left)) {
    choice.note_failure(bytes);
    return bytes;
  }
  choice.note_read(bytes, (Clock::now() - start) / static_cast<float>(bytes - left));
  return left;
}

void Inbox::accept(Endpoint& endpoint, Index offer, ReceiveTarget& target, PeerAddress source) {
  target.expected = std::min(target.expected, target.into.bytes);
  if (source != 0 && target.into.layout == nullptr && suits_direct_copy(target.expected)) {
    target.expected = fetch_directly(endpoint, offer, target, source);
  }
  if (endpoint.loss) return target.end_transfer(endpoint.loss.get());
  engine_.outbox().send_control(endpoint, header_of(Packet::cts),
                                {.bytes = target.expected, .offer = offer});
  if (target.expected == 0) return target.end_transfer(nullptr);
  endpoint.accepted.push_back(target);
  const bool sends_too = engine_.outbox().has_offers() || engine_.outbox().has_backlog();
  flood_.begin_stream(target.expected, sends_too);
}

ReceiveTarget& Inbox::end_stream(Endpoint& endpoint) {
  ReceiveTarget& target = endpoint.accepted.front();
  endpoint.accepted.pop_front();
  flood_.end_stream();
  return target;
}

void Inbox::release_sender(Endpoint& endpoint, Index offer) {
  engine_.outbox().send_control(endpoint, header_of(Packet::cts), {.offer = offer});
}

// Messages that were offered for want of credit have the first claim on it.
[[gnu::noinline]] void Inbox::return_credit(Endpoint& endpoint) {
  while (!endpoint.starved.empty()) {
    auto& message = static_cast<UnexpectedMessage&>(endpoint.starved.front());
    if (endpoint.owed < charge_for(message.expected)) break;
    endpoint.owed -= charge_for(message.expected);
    endpoint.starved.pop_front();
    message.make_room();
    accept(endpoint, message.offer_, message);
  }
  if (endpoint.starved.empty()) {
    engine_.outbox().send_control(endpoint, header_of(Packet::credit),
                                  {.bytes = std::exchange(endpoint.owed, 0)});
  }
  endpoint.starved_since = Clock::now();
  endpoint.owed_since = endpoint.owed;
}

void Inbox::relieve_starving_senders(Clock::time_point now, Clock::time_point blocked_since) {
  starving_.remove_if([](const Endpoint& endpoint) { return endpoint.starved.empty(); });
  for (Endpoint& endpoint : starving_) {
    if (endpoint.owed != endpoint.owed_since) {
      endpoint.owed_since = endpoint.owed;
      endpoint.starved_since = now;
    } else if (now - endpoint.starved_since >= patience_while_polling ||
               now - std::max(endpoint.starved_since, blocked_since) >= patience_while_blocked) {
      const Count more = engine_.buffer_budget().take(endpoint.allowance, now);
      if (more == 0) continue;
      endpoint.owed += more;
      endpoint.allowance += more;
      return_credit(endpoint);
      // The others come first next time, in case the budget is short.
      endpoint.starving_hook.unlink();
      return starving_.push_back(endpoint);
    }
  }
}

std::byte* Inbox::landing(PeerId from, Header header, Count size) {
  const ReceiveTarget* target = inflow_for(engine_.endpoint(from), header, size);
  if (target == nullptr || target->into.layout != nullptr ||
      size > target->into.bytes - target->arrived) {
    return nullptr;
  }
  return target->into.base + target->arrived;
}

void Inbox::request_progress() { engine_.request_progress(); }

void Inbox::lose(PeerId peer, std::string_view cause) { end_traffic(peer, cause, false); }
void Inbox::part(PeerId peer, std::string_view cause) { end_traffic(peer, cause, true); }

void Inbox::end_traffic(PeerId peer, std::string_view cause, bool orderly) {
  Endpoint& endpoint = engine_.endpoint(peer);
  if (endpoint.loss) return;
  endpoint.loss = std::make_unique<Error>(ErrorClass::proc_aborted, std::string(cause));
  endpoint.left = orderly;
  endpoint.ring_sender = nullptr;
  endpoint.ring_receiver = nullptr;
  endpoint.starved.clear();
  if (ReceiveTarget* target = std::exchange(endpoint.arriving, nullptr)) {
    target->end_transfer(endpoint.loss.get());
  }
  while (!endpoint.accepted.empty()) end_stream(endpoint).end_transfer(endpoint.loss.get());
  engine_.outbox().lose(endpoint);
  engine_.note_loss(endpoint);
}

}  // namespace weft
