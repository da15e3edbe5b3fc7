#include "core/p2p/inbox.hpp"

#include <algorithm>

#include "core/p2p/engine.hpp"
#include "core/p2p/matcher.hpp"
#include "datatypes/copy_bytes.hpp"

namespace weft {
namespace {

[[noreturn]] void fail_protocol(const Channel& channel, Header header) {
  fail(ErrorClass::intern, "process {} sent a packet of kind {} out of turn or of the wrong size",
       channel.peer, static_cast<unsigned>(header.kind));
}

bool is_numbered(Header envelope) { return static_cast<Packet>(envelope.kind) == Packet::numbered; }

// The inflow that a packet of message bytes continues, or null.
Inflow* inflow_for(Channel& channel, Header header, Count size) {
  Inflow* inflow = nullptr;
  if (static_cast<Packet>(header.kind) == Packet::more) {
    inflow = channel.arriving;
  } else if (static_cast<Packet>(header.kind) == Packet::data && !channel.accepted.empty()) {
    inflow = &channel.accepted.front();
  }
  return inflow != nullptr && size <= inflow->expected - inflow->arrived ? inflow : nullptr;
}

constexpr Count shortest_absorbed = 1024;

// Returns whether that was the last of the bytes.
bool feed(Channel& channel, Inflow& inflow, std::span<const std::byte> payload,
          bool doomed = false) {
  const Count kept = std::min(std::ssize(payload), inflow.into.bytes - inflow.arrived);
  std::byte* place = displace(inflow.into.base, inflow.arrived);
  if (kept > 0 && inflow.into.layout != nullptr) {
    inflow.into.write(inflow.arrived, payload.data(), kept);
  } else if (kept > 0 && payload.data() != place &&
             (kept < shortest_absorbed || !inflow.absorb(inflow.arrived, payload.first(kept)))) {
    channel.copier_for(inflow.expected)
        .copy(place, raw_bytes(payload.data(), kept), 0, kept, doomed);
  }
  inflow.arrived += std::ssize(payload);
  return inflow.arrived == inflow.expected;
}

}  // namespace

// Takes a run of whole messages for one lane, each of which fits a posted receive.
bool Inbox::drain(PeerId from, Tap& tap) {
  const ContextId address = tap.record().header.context;
  Matcher* matcher = engine_.contexts().find(address);
  Channel& channel = engine_.channel(from);
  if (matcher == nullptr || channel.loss || channel.arriving != nullptr) return true;
  if (matcher->only_keeps()) return keep_short_messages(channel, *matcher, tap);

  const Request* const awaited = awaited_;
  Count messages = 0;
  Count bytes = 0;
  bool go_on = true;
  for (std::uint64_t size = tap.size_shown(); tap.shows(message_kind, address, size);
       size = tap.size_shown()) {
    const int source = tap.record().header.source;
    const int tag = tap.record().header.tag;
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
    tap.take(receive.into.base, size);
    if (&receive == awaited) [[unlikely]] {
      go_on = false;
      break;
    }
  }
  received_->add(bytes, messages);
  consumed(channel, bytes, messages);
  return go_on;
}

// Credit bounds the run.
[[gnu::noinline]] bool Inbox::keep_short_messages(Channel& channel, Matcher& matcher, Tap& tap) {
  if (&matcher == postponed_ && tap.shows(message_kind, matcher.address, tap.size_shown())) {
    // What is behind a message that nobody asks for must not wait for ever.
    channel.postponed_at = channel.postponed_at.value_or(engine_.taps());
    if (engine_.taps() - *channel.postponed_at < Engine::taps_per_turn) return false;
  }
  channel.postponed_at.reset();
  for (std::uint64_t size = tap.size_shown();
       size <= Record::first_bytes && tap.shows(message_kind, matcher.address, size);
       size = tap.size_shown()) {
    const Header& envelope = tap.record().header;
    const auto length = static_cast<Count>(size);
    auto* message = new Message(*this, channel, envelope.source, envelope.tag, length);
    message->make_room();
    message->state_ = Message::State::whole;
    tap.take(message->into.base, size);
    matcher.add(*message);
    received_->add(length);
    raise_event(EventKind::unexpected_message, {length, channel.peer, message->tag_});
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
  Channel& channel = engine_.channel(from);
  const auto control = [&] {
    Control value;
    if (payload.size() != sizeof value) fail_protocol(channel, header);
    std::memcpy(&value, payload.data(), sizeof value);
    if (value.bytes < 0) fail_protocol(channel, header);
    return value;
  };
  if (channel.loss) return true;

  switch (const auto packet = static_cast<Packet>(header.kind)) {
    case Packet::number:
      channel.next_number = control().offer;
      break;
    case Packet::message:
    case Packet::numbered:
      begin_message(channel, header, payload);
      break;
    case Packet::more:
    case Packet::data: {
      Inflow* inflow = inflow_for(channel, header, std::ssize(payload));
      if (inflow == nullptr) fail_protocol(channel, header);
      const bool doomed =
          packet == Packet::data && flood_.overflows(engine_.surroundings().ranks_per_core);
      if (!feed(channel, *inflow, payload, doomed)) break;
      if (packet == Packet::more) {
        channel.arriving = nullptr;
      } else {
        end_stream(channel);
      }
      inflow->end_inflow(nullptr);
      break;
    }
    case Packet::offer:
      take_offer(channel, header, control());
      break;
    case Packet::place:
      engine_.outbox().place(channel, control());
      break;
    case Packet::placed: {
      if (channel.accepted.empty() || channel.direct_choice == nullptr) {
        fail_protocol(channel, header);
      }
      end_stream(channel).end_inflow(nullptr);
      break;
    }
    case Packet::accept:
      engine_.outbox().accepted(channel, control());
      break;
    case Packet::cancel:
      take_back_offer(channel, header, control());
      break;
    case Packet::cancelled:
      engine_.outbox().cancelled(channel, control());
      break;
    case Packet::credit:
      if (channel.link == nullptr) fail_protocol(channel, header);
      channel.credit += control().bytes;
      break;
    case Packet::signal:
      engine_.hear(channel.peer, signal_in(header));
      break;
    default:
      fail_protocol(channel, header);
  }
  return awaited_ == nullptr || !awaited_->done();
}

void Inbox::begin_message(Channel& channel, Header envelope, std::span<const std::byte> payload) {
  if (channel.arriving != nullptr || payload.size() > envelope.length) {
    fail_protocol(channel, envelope);
  }
  received_->add(envelope.length);
  Matcher* matcher = engine_.contexts().find(envelope.context);
  Receive* receive = matcher ? matcher->take_receive(envelope.source, envelope.tag) : nullptr;
  if (receive == nullptr) return keep_message(channel, matcher, envelope, payload);
  receive->note_envelope(envelope.source, envelope.tag, envelope.length);
  consumed(channel, envelope.length);
  if (is_numbered(envelope)) release_sender(channel, channel.next_number);
  begin_inflow(channel, *receive, payload);
}

void Inbox::keep_message(Channel& channel, Matcher* matcher, Header envelope,
                         std::span<const std::byte> payload) {
  auto* message = new Message(*this, channel, envelope.source, envelope.tag, envelope.length);
  message->make_room();
  message->offer_ = channel.next_number;
  message->sender_waits_ = is_numbered(envelope);
  if (matcher != nullptr && !matcher->closed()) {
    matcher->add(*message);
    raise_event(EventKind::unexpected_message, {envelope.length, channel.peer, envelope.tag});
  } else {
    message->drop();
  }
  begin_inflow(channel, *message, payload);
}

void Inbox::begin_inflow(Channel& channel, Inflow& inflow, std::span<const std::byte> payload) {
  if (feed(channel, inflow, payload)) {
    inflow.end_inflow(nullptr);
  } else {
    channel.arriving = &inflow;
  }
}

void Inbox::take_offer(Channel& channel, Header envelope, const Control& offer) {
  if (channel.direct_choice && suits_direct_copy(offer.bytes)) {
    channel.direct_choice->note_vote(offer.bytes, offer.fetching != 0);
  }
  received_->add(offer.bytes);
  Matcher* matcher = engine_.contexts().find(envelope.context);
  if (matcher == nullptr) return release_sender(channel, offer.offer);
  if (Receive* receive = matcher->take_receive(envelope.source, envelope.tag)) {
    receive->note_envelope(envelope.source, envelope.tag, offer.bytes);
    return accept(channel, offer.offer, *receive, offer.address);
  }
  if (matcher->closed()) return release_sender(channel, offer.offer);
  auto* message = new Message(*this, channel, envelope.source, envelope.tag, offer.bytes);
  message->offer_ = offer.offer;
  message->offered_at_ = offer.address;
  matcher->add(*message);
  raise_event(EventKind::unexpected_message, {offer.bytes, channel.peer, envelope.tag});
  if (offer.starved == 0 || offer.bytes > eager_limit) return;
  if (channel.starved.empty()) {
    channel.starved_since = Clock::now();
    channel.owed_since = channel.owed;
  }
  channel.starved.push_back(*message);
  if (!channel.starving_hook.is_linked()) starving_.push_back(channel);
}

void Inbox::take_back_offer(Channel& channel, Header envelope, const Control& request) {
  Matcher* matcher = engine_.contexts().find(envelope.context);
  Message* message = matcher ? matcher->find_offer(channel.peer, request.offer) : nullptr;
  if (message == nullptr) return;  // Too late: the sender gets an acceptance.
  if (static_cast<Inflow*>(message) == channel.arriving) fail_protocol(channel, envelope);
  matcher->remove(*message);
  if (message->sender_waits_) consumed(channel, message->expected);
  delete message;
  engine_.outbox().send_control(channel, header_of(Packet::cancelled), request);
}

Count Inbox::fetch_directly(Channel& channel, Index offer, const Inflow& inflow,
                            PeerAddress source) {
  const Count bytes = inflow.expected;
  engine_.connect(channel);
  PeerMemory* memory = channel.loss ? nullptr : channel.link->peer_memory();
  if (memory == nullptr) return bytes;
  if (!channel.direct_choice)
    channel.direct_choice = std::make_unique<DirectChoice>(engine_.surroundings().crowded());
  DirectChoice& choice = *channel.direct_choice;
  const bool exchange = engine_.outbox().has_offers();
  // The kernel copies with a string move, and the timings of other messages say nothing of its
  // trap.
  const bool direct = engine_.surroundings().always_direct ||
                      (!traps_string_move(inflow.into.base, source) &&
                       choice.prefers_direct(bytes, channel.copier_for(bytes),
                                             exchange ? channel.link->copier() : nullptr));
  if (!direct || !memory->is_open()) return bytes;

  // The sender takes half, unless it has no core or is likely to be fetching a message itself.
  const bool alone = engine_.surroundings().crowded() || exchange;
  const Count left = alone ? 0 : bytes / 2;
  if (!alone) {
    engine_.outbox().send_control(
        channel, header_of(Packet::place),
        {.bytes = left, .offer = offer, .address = address_for_peer(inflow.into.base)});
  }
  const auto start = Clock::now();
  if (!memory->read(inflow.into.base + left, source + static_cast<PeerAddress>(left),
                    bytes - left)) {
    choice.note_failure(bytes);
    return bytes;
  }
  choice.note_read(bytes, (Clock::now() - start) / static_cast<float>(bytes - left));
  return left;
}

void Inbox::accept(Channel& channel, Index offer, Inflow& inflow, PeerAddress source) {
  inflow.expected = std::min(inflow.expected, inflow.into.bytes);
  if (source != 0 && inflow.into.layout == nullptr && suits_direct_copy(inflow.expected)) {
    inflow.expected = fetch_directly(channel, offer, inflow, source);
  }
  if (channel.loss) return inflow.end_inflow(channel.loss.get());
  engine_.outbox().send_control(channel, header_of(Packet::accept),
                                {.bytes = inflow.expected, .offer = offer});
  if (inflow.expected == 0) return inflow.end_inflow(nullptr);
  channel.accepted.push_back(inflow);
  const bool sends_too = engine_.outbox().has_offers() || engine_.outbox().has_backlog();
  flood_.begin_stream(inflow.expected, sends_too);
}

Inflow& Inbox::end_stream(Channel& channel) {
  Inflow& inflow = channel.accepted.front();
  channel.accepted.pop_front();
  flood_.end_stream();
  return inflow;
}

void Inbox::release_sender(Channel& channel, Index offer) {
  engine_.outbox().send_control(channel, header_of(Packet::accept), {.offer = offer});
}

// Messages that were offered for want of credit have the first claim on it.
[[gnu::noinline]] void Inbox::return_credit(Channel& channel) {
  while (!channel.starved.empty()) {
    auto& message = static_cast<Message&>(channel.starved.front());
    if (channel.owed < charge_for(message.expected)) break;
    channel.owed -= charge_for(message.expected);
    channel.starved.pop_front();
    message.make_room();
    accept(channel, message.offer_, message);
  }
  if (channel.starved.empty()) {
    engine_.outbox().send_control(channel, header_of(Packet::credit),
                                  {.bytes = std::exchange(channel.owed, 0)});
  }
  channel.starved_since = Clock::now();
  channel.owed_since = channel.owed;
}

void Inbox::relieve_starving_senders(Clock::time_point now, Clock::time_point blocked_since) {
  starving_.remove_if([](const Channel& channel) { return channel.starved.empty(); });
  for (Channel& channel : starving_) {
    if (channel.owed != channel.owed_since) {
      channel.owed_since = channel.owed;
      channel.starved_since = now;
    } else if (now - channel.starved_since >= patience_while_polling ||
               now - std::max(channel.starved_since, blocked_since) >= patience_while_blocked) {
      const Count more = engine_.buffer_budget().take(channel.allowance, now);
      if (more == 0) continue;
      channel.owed += more;
      channel.allowance += more;
      return_credit(channel);
      // The others come first next time, in case the budget is short.
      channel.starving_hook.unlink();
      return starving_.push_back(channel);
    }
  }
}

std::byte* Inbox::landing(PeerId from, Header header, Count size) {
  const Inflow* inflow = inflow_for(engine_.channel(from), header, size);
  if (inflow == nullptr || inflow->into.layout != nullptr ||
      size > inflow->into.bytes - inflow->arrived) {
    return nullptr;
  }
  return inflow->into.base + inflow->arrived;
}

void Inbox::request_progress() { engine_.request_progress(); }

void Inbox::lose(PeerId peer, std::string_view cause) { end_traffic(peer, cause, false); }
void Inbox::part(PeerId peer, std::string_view cause) { end_traffic(peer, cause, true); }

void Inbox::end_traffic(PeerId peer, std::string_view cause, bool orderly) {
  Channel& channel = engine_.channel(peer);
  if (channel.loss) return;
  channel.loss = std::make_unique<Error>(ErrorClass::proc_aborted, std::string(cause));
  channel.left = orderly;
  channel.chute = nullptr;
  channel.tap = nullptr;
  channel.starved.clear();
  if (Inflow* inflow = std::exchange(channel.arriving, nullptr)) {
    inflow->end_inflow(channel.loss.get());
  }
  while (!channel.accepted.empty()) end_stream(channel).end_inflow(channel.loss.get());
  engine_.outbox().lose(channel);
  engine_.note_loss(channel);
}

}  // namespace weft
