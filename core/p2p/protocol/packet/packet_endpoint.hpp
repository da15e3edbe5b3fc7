#pragma once

#include <optional>

#include "core/base/numbering.hpp"
#include "core/p2p/protocol/endpoint.hpp"
#include "core/p2p/protocol/packet/packets.hpp"
#include "core/p2p/request/packed_copy.hpp"

namespace weft::packet {

class Sender;

// Packets that wait for room in a link.
struct PendingSend : Pooled {
  PendingSend(Header first, const Data& bytes, Count sent, Send* lender)
      : header(first), data(bytes), offset(sent), send(lender) {}

  Header header;
  Data data;
  Count offset;
  Send* send;  // whose buffer `data` is; null once it has bytes of its own
  Control control;
  PackedCopy copy;
  ListHook hook;
};
using PendingSends = List<PendingSend, ListHook, &PendingSend::hook>;

struct PacketEndpoint final : Endpoint {
  PacketEndpoint(Protocol& opener, Sender& out, PeerId to, const Limits& limits)
      : Endpoint(opener, to, limits), sender(out) {}

  bool is_backlogged() const override { return !queue.empty(); }
  bool is_sending(ContextId address) const override {
    bool found = !streams.empty();
    numbered.for_each([&](const Send& send) { found |= send.envelope().context == address; });
    return found;
  }
  bool is_receiving() const override { return !accepted.empty(); }
  bool is_streaming() const override {
    return is_receiving() || arriving != nullptr || !streams.empty();
  }

  // Whether an eager message may go to the link now.
  bool may_send(Count length) const { return credit.covers(charge_for(length)) && queue.empty(); }
  void note_sent(Count length) {
    credit.spend(charge_for(length));
    traffic.sent.add(length);
  }

  // Sending.
  PendingSends queue;        // envelopes and control packets, in order
  PendingSends streams;      // the bytes of messages that have their CTS, in that order
  Numbering<Send> numbered;  // wait for a CTS
  Sender& sender;
  LocalCopies* local = nullptr;  // the link's
  bool holds_bursts = false;
  int borrowed = 0;  // entries of `queue` that use a sender's buffer
  int stalls = 0;    // attempts in a row that moved nothing
  SelfUnlinkingHook backlog_hook;
  SelfUnlinkingHook awaited_hook;

  // Receiving.
  ReceiveTarget* arriving = nullptr;  // of an eager message in pieces
  Index next_number = 0;              // of the `numbered` message that comes next
  ReceiveTargets accepted;            // have been sent a CTS, in that order
  ReceiveTargets starved;             // unexpected messages whose RTS came for want of credit
  // The count of immediate receives when the message at the head of the ring was first left there.
  std::optional<std::uint32_t> postponed_at;

  // For the Census, which has the other messages from `traffic`.
  std::int64_t unmatched = 0;  // messages that have come, and are unexpected or have been dropped
  std::int64_t controls_sent = 0;
  std::int64_t controls_arrived = 0;
};

inline PacketEndpoint& as_packet(Endpoint& endpoint) {
  return static_cast<PacketEndpoint&>(endpoint);
}

}  // namespace weft::packet
