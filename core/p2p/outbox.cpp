#include "core/p2p/outbox.hpp"

#include <algorithm>

#include "core/p2p/engine.hpp"
#include "core/p2p/send.hpp"

namespace weft {
namespace {

bool would_fetch(Channel& channel, Count bytes) {
  if (!channel.direct_choice || !suits_direct_copy(bytes)) return false;
  const Copier* out = channel.link->copier();
  return out != nullptr &&
         channel.direct_choice->favours_direct_exchange(bytes, channel.copier_for(bytes), *out);
}

// A receiver that is draining its link makes room within this many attempts. Waiting for that is
// cheaper than a copy, and paces a sender that is the faster of the two.
constexpr int stalls_before_copying = 200;

// A stream gives way after this much, so that its process also receives.
constexpr Count stream_turn = 128 << 10;

// Sends packets until all is sent, which it returns, the link refuses, or `most` bytes have gone.
bool advance(Link& link, Header& header, const Data& data, Count& offset, Pace pace,
             Count most = eager_limit) {
  const Count enough = offset + most;
  do {
    const Count sent = link.send(header, data, offset, pace);
    if (sent == Link::refused) return false;
    offset += sent;
    if (header.kind != static_cast<std::uint8_t>(Packet::data)) header = header_of(Packet::more);
  } while (offset < std::min(data.bytes, enough));
  return offset == data.bytes;
}

void copy_unsent(Parcel& parcel) {
  parcel.copy = PackedCopy(parcel.data, parcel.offset);
  parcel.data = parcel.copy.data();
  parcel.offset = 0;
}

// Returns the send that lent the parcel its bytes, if any.
Send* discard_first(Parcels& parcels) {
  Send* send = parcels.front().send;
  parcels.pop_front_and_dispose(std::default_delete<Parcel>());
  return send;
}

bool is_drained(const Channel& channel) {
  // A peer may have left without making room for its credit.
  const auto is_credit = [](const Parcel& parcel) {
    return parcel.header.kind == static_cast<std::uint8_t>(Packet::credit);
  };
  return channel.streams.empty() && std::ranges::all_of(channel.queue, is_credit);
}

}  // namespace

[[gnu::noinline]] void Outbox::send_rest(Channel& channel, const Data& data, Count sent) {
  send_or_copy(channel, header_of(Packet::more), data, sent);
}

void Outbox::send_or_copy(Channel& channel, Header header, const Data& data, Count sent) {
  if (channel.queue.empty() && advance(*channel.link, header, data, sent, Pace::now)) return;
  auto parcel = std::make_unique<Parcel>(header, data, sent, nullptr);
  copy_unsent(*parcel);
  enqueue(channel, channel.queue, *parcel.release());
  engine_.request_progress();
}

void Outbox::start(Channel& channel, Send& send, bool synchronous, Pace pace) {
  const Data& data = send.data_;
  const bool small = data.bytes <= eager_limit;
  const Count charge = charge_for(data.bytes);
  engine_.connect(channel);
  // A process that only sends has yet to read the credit that came back.
  if (small && channel.credit < charge) engine_.poll_transports(Look::quick);
  if (!channel.queue.empty()) push(channel);
  if (channel.loss) return send.end(channel.loss.get());
  channel.sent.add(data.bytes);

  if (!small || channel.credit < charge) {
    const bool starved = small && !synchronous;
    if (starved) {
      raise_event(EventKind::send_without_credit, {data.bytes, channel.peer, send.envelope_.tag});
    }
    const bool in_reach = data.layout == nullptr && channel.link->peer_memory() != nullptr;
    const Control offer{.bytes = data.bytes,
                        .offer = open_offer(channel, send),
                        .starved = static_cast<std::uint16_t>(starved),
                        .fetching = static_cast<std::uint16_t>(would_fetch(channel, data.bytes)),
                        .address = in_reach ? address_for_peer(data.base) : 0};
    return send_control(channel, header_of(Packet::offer, send.envelope_), offer, pace);
  }

  channel.credit -= charge;
  Header header = send.envelope_;
  header.length = static_cast<std::uint32_t>(data.bytes);
  if (synchronous) {
    send_control(channel, header_of(Packet::number), {.offer = open_offer(channel, send)},
                 Pace::burst);
    if (!channel.loss) send_or_copy(channel, header_of(Packet::numbered, header), data, 0);
    return;
  }
  Count sent = 0;
  note_pace(channel, pace);
  if (channel.queue.empty() && advance(*channel.link, header, data, sent, pace)) {
    return send.end(nullptr);
  }
  enqueue(channel, channel.queue, *new Parcel(header, data, sent, &send));
  ++channel.borrowed;
}

void Outbox::cancel(Send& send) {
  send_control(*send.channel_, header_of(Packet::cancel, send.envelope_), {.offer = send.offer_});
}

void Outbox::send_control(Channel& channel, Header header, Control control, Pace pace) {
  engine_.connect(channel);
  if (channel.loss) return;
  note_pace(channel, pace);
  if (channel.queue.empty() &&
      channel.link->send(header, raw_bytes(&control, sizeof control), 0, pace) != Link::refused) {
    return;
  }
  auto* parcel = new Parcel(header, {}, 0, nullptr);
  parcel->control = control;
  parcel->data = raw_bytes(&parcel->control, sizeof control);
  enqueue(channel, channel.queue, *parcel);
  // The receive may be over, and its sender needs only this to end too.
  if (static_cast<Packet>(header.kind) == Packet::accept && control.bytes == 0) {
    engine_.request_progress();
  }
}

void Outbox::enqueue(Channel& channel, Parcels& parcels, Parcel& parcel) {
  parcels.push_back(parcel);
  if (!channel.backlog_hook.is_linked()) backlog_.push_back(channel);
}

Index Outbox::open_offer(Channel& channel, Send& send) {
  send.offer_ = offers_.add(&send);
  send.channel_ = &channel;
  send.placed_ = 0;
  ++open_offers_;
  return send.offer_;
}

Send& Outbox::offered(const Channel& channel, Index offer) {
  Send* send = offers_.find(offer);
  if (send == nullptr || send->channel_ != &channel) {
    fail(ErrorClass::intern, "process {} answered an offer that was not made", channel.peer);
  }
  return *send;
}

Send& Outbox::close_offer(const Channel& channel, Index offer) {
  Send& send = offered(channel, offer);
  offers_.remove(offer);
  --open_offers_;
  send.channel_ = nullptr;
  return send;
}

void Outbox::place(Channel& channel, const Control& answer) {
  Send& send = offered(channel, answer.offer);
  const Data& data = send.data_;
  PeerMemory* memory = channel.link->peer_memory();
  if (memory == nullptr || data.layout != nullptr ||
      answer.bytes > std::min(data.bytes, longest_direct)) {
    fail(ErrorClass::intern, "process {} asked for a direct copy that was not offered",
         channel.peer);
  }
  if (memory->is_open() && memory->write(answer.address, data.base, answer.bytes)) {
    send.placed_ = static_cast<std::int32_t>(answer.bytes);
  }
}

void Outbox::accepted(Channel& channel, const Control& answer) {
  Send& send = close_offer(channel, answer.offer);
  Data wanted = send.data_;
  wanted.bytes = std::min(wanted.bytes, answer.bytes);
  if (wanted.bytes <= 0) return send.end(nullptr);
  // The receiver finishes its offers in the order accepted, so `placed` waits among the streams.
  enqueue(channel, channel.streams,
          wanted.bytes == send.placed_ ? *new Parcel(header_of(Packet::placed), {}, 0, &send)
                                       : *new Parcel(header_of(Packet::data), wanted, 0, &send));
}

void Outbox::cancelled(Channel& channel, const Control& answer) {
  Send& send = close_offer(channel, answer.offer);
  send.status_.cancelled = true;
  send.end(nullptr);
}

void Outbox::lose(Channel& channel) {
  channel.credit = 0;
  channel.borrowed = 0;
  for (Parcels* parcels : {&channel.queue, &channel.streams}) {
    while (!parcels->empty()) {
      if (Send* send = discard_first(*parcels)) send->end(channel.loss.get());
    }
  }
  for (Index offer = 0; offer < offers_.bound(); ++offer) {
    const Send* send = offers_.find(offer);
    if (send != nullptr && send->channel_ == &channel) {
      close_offer(channel, offer).end(channel.loss.get());
    }
  }
  channel.backlog_hook.unlink();
}

bool Outbox::push(Channel& channel) {
  bool moved = false;
  while (!channel.queue.empty()) {
    Parcel& parcel = channel.queue.front();
    const Count before = parcel.offset;
    const Pace pace = &parcel == &channel.queue.back() ? Pace::now : Pace::burst;
    note_pace(channel, pace);
    if (!advance(*channel.link, parcel.header, parcel.data, parcel.offset, pace)) {
      moved |= parcel.offset != before;
      break;
    }
    moved = true;
    if (Send* send = discard_first(channel.queue)) {
      --channel.borrowed;
      send->end(nullptr);
    }
  }
  for (Count turn = stream_turn; turn > 0 && !channel.streams.empty();) {
    Parcel& parcel = channel.streams.front();
    const Count before = parcel.offset;
    const bool all =
        advance(*channel.link, parcel.header, parcel.data, parcel.offset, Pace::now, turn);
    moved |= parcel.offset != before;
    turn -= parcel.offset - before;
    if (!all) break;
    discard_first(channel.streams)->end(nullptr);
  }
  channel.stalls = moved ? 0 : std::min(channel.stalls + 1, stalls_before_copying);
  return moved;
}

bool Outbox::return_buffers(Channel& channel) {
  const bool any = channel.borrowed > 0;
  if (any) engine_.request_progress();
  for (auto parcel = channel.queue.end(); channel.borrowed > 0;) {
    if ((--parcel)->send == nullptr) continue;
    copy_unsent(*parcel);
    --channel.borrowed;
    std::exchange(parcel->send, nullptr)->end(nullptr);
  }
  return any;
}

bool Outbox::push() {
  bool moved = false;
  for (auto channel = backlog_.begin(); channel != backlog_.end();) {
    moved |= push(*channel);
    if (channel->stalls == stalls_before_copying) moved |= return_buffers(*channel);
    const bool idle = channel->queue.empty() && channel->streams.empty();
    channel = idle ? backlog_.erase(channel) : std::next(channel);
  }
  return moved;
}

bool Outbox::return_buffers() {
  bool any = false;
  for (Channel& channel : backlog_) any |= return_buffers(channel);
  return any;
}

bool Outbox::drained() const { return std::ranges::all_of(backlog_, is_drained); }

bool Outbox::has_offer(const Channel& channel, std::uint32_t context) const {
  for (Index offer = 0; has_offers() && offer < offers_.bound(); ++offer) {
    const Send* send = offers_.find(offer);
    if (send != nullptr && send->channel_ == &channel && send->envelope_.context == context)
      return true;
  }
  return false;
}

bool Outbox::owes(const Channel& channel) const {
  for (Index offer = 0; has_offers() && offer < offers_.bound(); ++offer) {
    const Send* send = offers_.find(offer);
    if (send != nullptr && send->channel_ == &channel) return true;
  }
  return !is_drained(channel);
}

}  // namespace weft
