#include "core/p2p/protocol/packet/sender.hpp"

#include <algorithm>

#include "core/p2p/progress/engine.hpp"
#include "core/p2p/request/send.hpp"

namespace weft {
namespace {

bool would_fetch(Endpoint& endpoint, Count bytes) {
  if (!endpoint.direct_choice || !suits_direct_copy(bytes)) return false;
  const Copier* out = endpoint.link->copier();
  return out != nullptr &&
         endpoint.direct_choice->favours_direct_exchange(bytes, endpoint.copier_for(bytes), *out);
}

// A receiver that is draining its link makes room within this many attempts. Waiting for that is
// cheaper than a copy, and paces a sender that is the faster of the two.
constexpr int stalls_before_copying = 200;

// A stream gives way after this much, so that its process also receives.
constexpr Count stream_turn = 128 << 10;

// Sends packets until all is sent, which it returns, the link refuses, or `most` bytes have gone.
bool advance(Link& link, Header& header, const Data& data, Count& offset, SendFlags flags,
             Count most = eager_limit) {
  const Count enough = offset + most;
  do {
    const Count sent = link.send(header, data, offset, flags);
    if (sent == Link::refused) return false;
    offset += sent;
    if (header.kind != static_cast<std::uint8_t>(Packet::data)) header = header_of(Packet::more);
  } while (offset < std::min(data.bytes, enough));
  return offset == data.bytes;
}

void copy_unsent(PendingSend& pending) {
  pending.copy = PackedCopy(pending.data, pending.offset);
  pending.data = pending.copy.data();
  pending.offset = 0;
}

// Returns the send that lent the parcel its bytes, if any.
Send* discard_first(PendingSends& parcels) {
  Send* send = parcels.front().send;
  parcels.pop_front_and_dispose(std::default_delete<PendingSend>());
  return send;
}

bool is_drained(const Endpoint& endpoint) {
  // A peer may have left without making room for its credit.
  const auto is_credit = [](const PendingSend& pending) {
    return pending.header.kind == static_cast<std::uint8_t>(Packet::credit);
  };
  return endpoint.streams.empty() && std::ranges::all_of(endpoint.queue, is_credit);
}

}  // namespace

[[gnu::noinline]] void Outbox::send_rest(Endpoint& endpoint, const Data& data, Count sent) {
  send_or_copy(endpoint, header_of(Packet::more), data, sent);
}

void Outbox::send_or_copy(Endpoint& endpoint, Header header, const Data& data, Count sent) {
  if (endpoint.queue.empty() && advance(*endpoint.link, header, data, sent, SendFlags::now)) return;
  auto pending = std::make_unique<PendingSend>(header, data, sent, nullptr);
  copy_unsent(*pending);
  enqueue(endpoint, endpoint.queue, *pending.release());
  engine_.request_progress();
}

void Outbox::start(Endpoint& endpoint, Send& send, bool synchronous, SendFlags flags) {
  const Data& data = send.data_;
  const bool small = data.bytes <= eager_limit;
  const Count charge = charge_for(data.bytes);
  engine_.connect(endpoint);
  // A process that only sends has yet to read the credit that came back.
  if (small && endpoint.credit < charge) engine_.poll_transports(PollDepth::quick);
  if (!endpoint.queue.empty()) push(endpoint);
  if (endpoint.loss) return send.end(endpoint.loss.get());
  endpoint.sent.add(data.bytes);

  if (!small || endpoint.credit < charge) {
    const bool starved = small && !synchronous;
    if (starved) {
      raise_event(EventKind::send_without_credit, {data.bytes, endpoint.peer, send.envelope_.tag});
    }
    const bool in_reach = data.layout == nullptr && endpoint.link->peer_memory() != nullptr;
    const Control offer{.bytes = data.bytes,
                        .offer = open_offer(endpoint, send),
                        .starved = static_cast<std::uint16_t>(starved),
                        .fetching = static_cast<std::uint16_t>(would_fetch(endpoint, data.bytes)),
                        .address = in_reach ? address_for_peer(data.base) : 0};
    return send_control(endpoint, header_of(Packet::rts, send.envelope_), offer, flags);
  }

  endpoint.credit -= charge;
  Header header = send.envelope_;
  header.length = static_cast<std::uint32_t>(data.bytes);
  if (synchronous) {
    send_control(endpoint, header_of(Packet::number), {.offer = open_offer(endpoint, send)},
                 SendFlags::burst);
    if (!endpoint.loss) send_or_copy(endpoint, header_of(Packet::numbered, header), data, 0);
    return;
  }
  Count sent = 0;
  note_pace(endpoint, flags);
  if (endpoint.queue.empty() && advance(*endpoint.link, header, data, sent, flags)) {
    return send.end(nullptr);
  }
  enqueue(endpoint, endpoint.queue, *new PendingSend(header, data, sent, &send));
  ++endpoint.borrowed;
}

void Outbox::cancel(Send& send) {
  send_control(*send.channel_, header_of(Packet::cancel, send.envelope_), {.offer = send.offer_});
}

void Outbox::send_control(Endpoint& endpoint, Header header, Control control, SendFlags flags) {
  engine_.connect(endpoint);
  if (endpoint.loss) return;
  note_pace(endpoint, flags);
  if (endpoint.queue.empty() &&
      endpoint.link->send(header, raw_bytes(&control, sizeof control), 0, flags) != Link::refused) {
    return;
  }
  auto* pending = new PendingSend(header, {}, 0, nullptr);
  pending->control = control;
  pending->data = raw_bytes(&pending->control, sizeof control);
  enqueue(endpoint, endpoint.queue, *pending);
  // The receive may be over, and its sender needs only this to end too.
  if (static_cast<Packet>(header.kind) == Packet::cts && control.bytes == 0) {
    engine_.request_progress();
  }
}

void Outbox::enqueue(Endpoint& endpoint, PendingSends& parcels, PendingSend& pending) {
  parcels.push_back(pending);
  if (!endpoint.backlog_hook.is_linked()) backlog_.push_back(endpoint);
}

Index Outbox::open_offer(Endpoint& endpoint, Send& send) {
  send.offer_ = offers_.add(&send);
  send.channel_ = &endpoint;
  send.placed_ = 0;
  ++open_offers_;
  return send.offer_;
}

Send& Outbox::offered(const Endpoint& endpoint, Index offer) {
  Send* send = offers_.find(offer);
  if (send == nullptr || send->channel_ != &endpoint) {
    fail(ErrorClass::intern, "process {} answered an offer that was not made", endpoint.peer);
  }
  return *send;
}

Send& Outbox::close_offer(const Endpoint& endpoint, Index offer) {
  Send& send = offered(endpoint, offer);
  offers_.remove(offer);
  --open_offers_;
  send.channel_ = nullptr;
  return send;
}

void Outbox::place(Endpoint& endpoint, const Control& answer) {
  Send& send = offered(endpoint, answer.offer);
  const Data& data = send.data_;
  PeerMemory* memory = endpoint.link->peer_memory();
  if (memory == nullptr || data.layout != nullptr ||
      answer.bytes > std::min(data.bytes, longest_direct)) {
    fail(ErrorClass::intern, "process {} asked for a direct copy that was not offered",
         endpoint.peer);
  }
  if (memory->is_open() && memory->write(answer.address, data.base, answer.bytes)) {
    send.placed_ = static_cast<std::int32_t>(answer.bytes);
  }
}

void Outbox::accepted(Endpoint& endpoint, const Control& answer) {
  Send& send = close_offer(endpoint, answer.offer);
  Data wanted = send.data_;
  wanted.bytes = std::min(wanted.bytes, answer.bytes);
  if (wanted.bytes <= 0) return send.end(nullptr);
  // The receiver finishes its offers in the order accepted, so `placed` waits among the streams.
  enqueue(endpoint, endpoint.streams,
          wanted.bytes == send.placed_
              ? *new PendingSend(header_of(Packet::fin), {}, 0, &send)
              : *new PendingSend(header_of(Packet::data), wanted, 0, &send));
}

void Outbox::cancelled(Endpoint& endpoint, const Control& answer) {
  Send& send = close_offer(endpoint, answer.offer);
  send.status_.cancelled = true;
  send.end(nullptr);
}

void Outbox::lose(Endpoint& endpoint) {
  endpoint.credit = 0;
  endpoint.borrowed = 0;
  for (PendingSends* parcels : {&endpoint.queue, &endpoint.streams}) {
    while (!parcels->empty()) {
      if (Send* send = discard_first(*parcels)) send->end(endpoint.loss.get());
    }
  }
  for (Index offer = 0; offer < offers_.bound(); ++offer) {
    const Send* send = offers_.find(offer);
    if (send != nullptr && send->channel_ == &endpoint) {
      close_offer(endpoint, offer).end(endpoint.loss.get());
    }
  }
  endpoint.backlog_hook.unlink();
}

bool Outbox::push(Endpoint& endpoint) {
  bool moved = false;
  while (!endpoint.queue.empty()) {
    PendingSend& pending = endpoint.queue.front();
    const Count before = pending.offset;
    const SendFlags flags = &pending == &endpoint.queue.back() ? SendFlags::now : SendFlags::burst;
    note_pace(endpoint, flags);
    if (!advance(*endpoint.link, pending.header, pending.data, pending.offset, flags)) {
      moved |= pending.offset != before;
      break;
    }
    moved = true;
    if (Send* send = discard_first(endpoint.queue)) {
      --endpoint.borrowed;
      send->end(nullptr);
    }
  }
  for (Count turn = stream_turn; turn > 0 && !endpoint.streams.empty();) {
    PendingSend& pending = endpoint.streams.front();
    const Count before = pending.offset;
    const bool all =
        advance(*endpoint.link, pending.header, pending.data, pending.offset, SendFlags::now, turn);
    moved |= pending.offset != before;
    turn -= pending.offset - before;
    if (!all) break;
    discard_first(endpoint.streams)->end(nullptr);
  }
  endpoint.stalls = moved ? 0 : std::min(endpoint.stalls + 1, stalls_before_copying);
  return moved;
}

bool Outbox::return_buffers(Endpoint& endpoint) {
  const bool any = endpoint.borrowed > 0;
  if (any) engine_.request_progress();
  for (auto pending = endpoint.queue.end(); endpoint.borrowed > 0;) {
    if ((--pending)->send == nullptr) continue;
    copy_unsent(*pending);
    --endpoint.borrowed;
    std::exchange(pending->send, nullptr)->end(nullptr);
  }
  return any;
}

bool Outbox::push() {
  bool moved = false;
  for (auto endpoint = backlog_.begin(); endpoint != backlog_.end();) {
    moved |= push(*endpoint);
    if (endpoint->stalls == stalls_before_copying) moved |= return_buffers(*endpoint);
    const bool idle = endpoint->queue.empty() && endpoint->streams.empty();
    endpoint = idle ? backlog_.erase(endpoint) : std::next(endpoint);
  }
  return moved;
}

bool Outbox::return_buffers() {
  bool any = false;
  for (Endpoint& endpoint : backlog_) any |= return_buffers(endpoint);
  return any;
}

bool Outbox::drained() const { return std::ranges::all_of(backlog_, is_drained); }

bool Outbox::has_offer(const Endpoint& endpoint, std::uint32_t context) const {
  for (Index offer = 0; has_offers() && offer < offers_.bound(); ++offer) {
    const Send* send = offers_.find(offer);
    if (send != nullptr && send->channel_ == &endpoint && send->envelope_.context == context)
      return true;
  }
  return false;
}

bool Outbox::owes(const Endpoint& endpoint) const {
  for (Index offer = 0; has_offers() && offer < offers_.bound(); ++offer) {
    const Send* send = offers_.find(offer);
    if (send != nullptr && send->channel_ == &endpoint) return true;
  }
  return !is_drained(endpoint);
}

}  // namespace weft
