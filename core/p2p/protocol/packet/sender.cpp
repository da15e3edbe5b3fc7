#include "core/p2p/protocol/packet/sender.hpp"

#include <algorithm>

#include "core/base/log.hpp"
#include "core/base/settings.hpp"

namespace weft::packet {
namespace {

// A stream gives way after this much, so that its process also receives.
constexpr Count stream_turn = 128 << 10;
// Below this, the packets of a rendezvous cost more than a second copy.
constexpr Count shortest_copied_once = 8 << 10;

// Sends packets until all is sent, which it returns, the link refuses, or `most` bytes have gone.
bool advance(Link& link, Header& header, const Data& data, Count& offset, SendFlags flags,
             Count most = stream_turn) {
  const Count enough = offset + most;
  do {
    const Count sent = link.send(header, data, offset, flags);
    if (sent == Link::refused) return false;
    offset += sent;
    if (kind_of(header) != Packet::data) header = header_of(Packet::more);
  } while (offset < std::min(data.bytes, enough));
  return offset == data.bytes;
}

void copy_unsent(BlockAllocator& blocks, PendingSend& pending) {
  pending.copy = PackedCopy(blocks, pending.data, pending.offset);
  pending.data = pending.copy.data();
  pending.offset = 0;
}

// Returns the send that lent the first entry its bytes, if any.
Send* discard_first(PendingSends& queue) {
  Send* send = queue.front().send;
  queue.pop_front_and_dispose(std::default_delete<PendingSend>());
  return send;
}

Send& numbered_send(const PacketEndpoint& to, Index number) {
  Send* send = to.numbered.find(number);
  if (send == nullptr) {
    fail(ErrorClass::intern, "process {} answered a message that was not sent", to.peer);
  }
  return *send;
}

}  // namespace

void Sender::choose_link(PacketEndpoint& to) {
  if (to.peer == endpoints_.config.self) {
    to.link = &loopback_;
    to.route = "self";
  }
  for (auto next = transports_.begin(); to.link == nullptr && next != transports_.end(); ++next) {
    if ((to.link = (*next)->connect(to.peer)) == nullptr) continue;
    to.route = (*next)->name();
    to.holds_bursts = (*next)->holds_bursts();
    if (settings().verbose) log("reaches rank {} over {}", to.peer, to.route);
  }
  if (to.link == nullptr) {
    return endpoints_.lose(
        to.peer,
        text("none of the transports that WEFT_TRANSPORTS allows reaches rank {}", to.peer));
  }
  to.ring_sender = to.link->ring_sender();
  to.local = to.link->local_copies();
  if (to.link->takes_eager_messages()) to.credit.add(endpoints_.config.limits.first_allowance);
}

[[gnu::noinline]] void Sender::send_or_copy(PacketEndpoint& to, Header header, const Data& data,
                                            Count sent) {
  if (to.queue.empty() && advance(*to.link, header, data, sent, SendFlags::now)) return;
  std::unique_ptr<PendingSend> pending(new (blocks()) PendingSend(header, data, sent, nullptr));
  copy_unsent(blocks(), *pending);
  enqueue(to, to.queue, *pending.release());
  endpoints_.host.request_progress();
}

// A message to this process whose receive is posted needs no buffering, and so only one copy.
bool Sender::is_awaited_here(const PacketEndpoint& to, const Send& send) const {
  if (to.link != &loopback_ || !loopback_.empty() || !to.queue.empty() ||
      send.data().bytes < shortest_copied_once || send.data().layout != nullptr) {
    return false;
  }
  const Header& envelope = send.envelope();
  Matcher* lane = endpoints_.contexts.find(envelope.context);
  const PostedReceive* receive =
      lane != nullptr ? lane->find_receive(envelope.source, envelope.tag) : nullptr;
  // Another process's message may yet take a receive from any source.
  return receive != nullptr && receive->pattern.source != any_source;
}

void Sender::start(PacketEndpoint& to, Send& send, SendMode mode, SendFlags flags) {
  if (!connect(to)) return send.end(to.loss);
  if (!to.queue.empty()) push(to);
  const Data& data = send.data();
  const bool small = data.bytes <= endpoints_.config.limits.eager && !is_awaited_here(to, send);
  if (!small || !to.credit.covers(charge_for(data.bytes))) {
    return send_rts(to, send, small && mode == SendMode::standard, flags);
  }

  to.credit.spend(charge_for(data.bytes));
  Header header = send.envelope();
  header.length = static_cast<std::uint32_t>(data.bytes);
  if (mode == SendMode::synchronous) {
    send_control(to, header_of(Packet::number), {.number = number(to, send)}, SendFlags::burst);
    return send_or_copy(to, header_of(Packet::numbered, header), data, 0);
  }
  Count sent = 0;
  note_flags(to, flags);
  if (to.queue.empty() && advance(*to.link, header, data, sent, flags)) return send.end(nullptr);
  enqueue(to, to.queue, *new (blocks()) PendingSend(header, data, sent, &send));
  ++to.borrowed;
}

void Sender::send_rts(PacketEndpoint& to, Send& send, bool starved, SendFlags flags) {
  const Data& data = send.data();
  if (starved) {
    endpoints_.raise(EventKind::send_without_credit, {data.bytes, to.peer, send.envelope().tag});
  }
  Control rts{
      .bytes = data.bytes, .number = number(to, send), .flag = static_cast<std::uint32_t>(starved)};
  if (to.local != nullptr && to.local->offers_single_copy() && data.layout == nullptr) {
    rts.address = address_for_peer(data.base);
  }
  send_control(to, header_of(Packet::rts, send.envelope()), rts, flags);
  await(to);
}

void Sender::summon_awaited() {
  awaited_.remove_if([](const PacketEndpoint& peer) {
    const bool idle = peer.numbered.size() == 0 && peer.streams.empty() && peer.accepted.empty();
    if (idle || peer.local == nullptr) return true;
    peer.local->summon();
    return false;
  });
}

void Sender::cancel(PacketEndpoint& to, const Send& send) {
  if (to.numbered.find(send.state.number) != &send) return;
  send_control(to, header_of(Packet::cancel, send.envelope()), {.number = send.state.number});
}

void Sender::send_control(PacketEndpoint& to, Header header, Control control, SendFlags flags) {
  if (!connect(to)) return;
  if (is_counted_control(header)) ++to.controls_sent;
  note_flags(to, flags);
  if (to.queue.empty() &&
      to.link->send(header, raw_bytes(&control, sizeof control), 0, flags) != Link::refused) {
    return;
  }
  auto* pending = new (blocks()) PendingSend(header, {}, 0, nullptr);
  pending->control = control;
  pending->data = raw_bytes(&pending->control, sizeof control);
  enqueue(to, to.queue, *pending);
  // The receive may be over, and its sender needs only this to end too.
  if (kind_of(header) == Packet::cts && control.bytes == 0) endpoints_.host.request_progress();
}

void Sender::enqueue(PacketEndpoint& to, PendingSends& queue, PendingSend& pending) {
  queue.push_back(pending);
  if (!to.backlog_hook.is_linked()) backlog_.push_back(to);
}

Index Sender::number(PacketEndpoint& to, Send& send) {
  send.state = {.number = to.numbered.add(send)};
  ++numbered_sends_;
  return send.state.number;
}

Send& Sender::unnumber(PacketEndpoint& to, Index number) {
  Send& send = numbered_send(to, number);
  to.numbered.remove(number);
  --numbered_sends_;
  return send;
}

void Sender::hear_put(PacketEndpoint& to, const Control& answer) {
  Send& send = numbered_send(to, answer.number);
  const Data& data = send.data();
  if (to.local == nullptr || !to.local->offers_single_copy() || data.layout != nullptr ||
      answer.bytes > std::min<Count>(data.bytes, INT32_MAX)) {
    fail(ErrorClass::intern, "process {} asked for a direct copy that was not offered", to.peer);
  }
  if (to.local->write(answer.address, data.base, answer.bytes)) {
    send.state.copied = static_cast<std::int32_t>(answer.bytes);
  }
}

void Sender::hear_cts(PacketEndpoint& to, const Control& answer) {
  Send& send = unnumber(to, answer.number);
  Data wanted = send.data();
  wanted.bytes = std::min(wanted.bytes, answer.bytes);
  if (wanted.bytes <= 0)
    return send.end(answer.flag != 0 ? &endpoints_.note_refusal(to.peer, send) : nullptr);
  // The receiver finishes its messages in the order of their CTS, so a FIN waits among the streams.
  const bool copied = wanted.bytes == send.state.copied;
  enqueue(to, to.streams,
          *new (blocks()) PendingSend(header_of(copied ? Packet::fin : Packet::data),
                                      copied ? Data{} : wanted, 0, &send));
}

void Sender::hear_cancelled(PacketEndpoint& to, const Control& answer) {
  Send& send = unnumber(to, answer.number);
  send.note_cancelled();
  send.end(nullptr);
}

void Sender::lose(PacketEndpoint& to) {
  to.borrowed = 0;
  to.backlog_hook.unlink();
  for (PendingSends* queue : {&to.queue, &to.streams}) {
    while (!queue->empty()) {
      if (Send* send = discard_first(*queue)) send->end(to.loss);
    }
  }
  to.numbered.for_each([&](const Send& send) { unnumber(to, send.state.number).end(to.loss); });
}

bool Sender::push(PacketEndpoint& to) {
  bool moved = false;
  while (!to.queue.empty()) {
    PendingSend& pending = to.queue.front();
    const Count before = pending.offset;
    const SendFlags flags = &pending == &to.queue.back() ? SendFlags::now : SendFlags::burst;
    note_flags(to, flags);
    if (!advance(*to.link, pending.header, pending.data, pending.offset, flags)) {
      moved |= pending.offset != before;
      break;
    }
    moved = true;
    if (Send* send = discard_first(to.queue)) {
      --to.borrowed;
      send->end(nullptr);
    }
  }
  for (Count turn = stream_turn; turn > 0 && !to.streams.empty();) {
    PendingSend& pending = to.streams.front();
    const Count before = pending.offset;
    const bool all =
        advance(*to.link, pending.header, pending.data, pending.offset, SendFlags::now, turn);
    moved |= all || pending.offset != before;
    turn -= pending.offset - before;
    if (!all) break;
    discard_first(to.streams)->end(nullptr);
  }
  to.stalls = moved ? 0 : std::min(to.stalls + 1, endpoints_.config.limits.stalls_before_copying);
  return moved;
}

bool Sender::return_buffers(PacketEndpoint& to) {
  if (to.borrowed == 0) return false;
  endpoints_.host.request_progress();
  for (auto pending = to.queue.end(); to.borrowed > 0;) {
    if ((--pending)->send == nullptr) continue;
    copy_unsent(blocks(), *pending);
    --to.borrowed;
    std::exchange(pending->send, nullptr)->end(nullptr);
  }
  return true;
}

bool Sender::push(Sink& self) {
  bool moved = false;
  for (auto to = backlog_.begin(); to != backlog_.end();) {
    moved |= push(*to);
    if (to->stalls == endpoints_.config.limits.stalls_before_copying) moved |= return_buffers(*to);
    to = to->queue.empty() && to->streams.empty() ? backlog_.erase(to) : std::next(to);
  }
  if (loopback_.empty()) return moved;
  loopback_.deliver(endpoints_.config.self, self);
  return true;
}

bool Sender::return_buffers() {
  bool any = false;
  for (PacketEndpoint& to : backlog_) any |= return_buffers(to);
  return any;
}

bool Sender::is_drained(const PacketEndpoint& to) {
  // A peer may have left without making room for its credit.
  return to.streams.empty() && std::ranges::all_of(to.queue, [](const PendingSend& pending) {
           return kind_of(pending.header) == Packet::credit;
         });
}

bool Sender::drained() const { return std::ranges::all_of(backlog_, is_drained); }

}  // namespace weft::packet
