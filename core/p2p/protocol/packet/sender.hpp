#pragma once

#include "core/p2p/protocol/endpoint_table.hpp"
#include "core/p2p/protocol/packet/loopback.hpp"
#include "core/p2p/protocol/packet/packet_endpoint.hpp"

namespace weft::packet {

// The sending half of the protocol: chooses links, spends credit, and queues what links refuse.
class Sender {
 public:
  explicit Sender(EndpointTable& endpoints) : endpoints_(endpoints) {}

  // Peers use the first one added that reaches them.
  void add(Transport& transport) { transports_.push_back(&transport); }
  // Gives the endpoint a link, or loses its peer. Returns whether it has one.
  bool connect(PacketEndpoint& to) {
    if (to.link == nullptr && to.loss == nullptr) [[unlikely]]
      choose_link(to);
    return to.link != nullptr;
  }

  // Sends an eager message, whose length is in the envelope, if the link takes its start now.
  bool try_send(PacketEndpoint& to, Header envelope, const Data& data, SendFlags flags) {
    if (!to.may_send(data.bytes)) [[unlikely]]
      return false;
    note_flags(to, flags);
    const Count sent = to.link->send(envelope, data, 0, flags);
    if (sent != data.bytes) [[unlikely]] {
      if (sent == Link::refused) return false;
      send_or_copy(to, header_of(Packet::more), data, sent);
    }
    to.note_sent(data.bytes);
    return true;
  }

  void start(PacketEndpoint& to, Send& send, SendMode mode, SendFlags flags);
  void cancel(PacketEndpoint& to, const Send& send);
  void send_control(PacketEndpoint& to, Header header, Control control,
                    SendFlags flags = SendFlags::now);

  // The peer's answers about a numbered message.
  static void hear_put(PacketEndpoint& to, const Control& answer);
  void hear_cts(PacketEndpoint& to, const Control& answer);
  void hear_cancelled(PacketEndpoint& to, const Control& answer);
  void lose(PacketEndpoint& to);

  bool has_work() const { return !backlog_.empty() || !loopback_.empty(); }
  bool has_backlog() const { return !backlog_.empty(); }
  // Gives everything that waits another try, and delivers what this process has sent itself.
  // Returns whether anything moved.
  bool push(Sink& self);
  // Copies the eager messages that wait, so that their sends finish. Returns whether any did.
  bool return_buffers();
  // Whether nothing that a peer needs is left here, but for messages that wait for a CTS.
  bool drained() const;
  static bool is_drained(const PacketEndpoint& to);
  std::size_t numbered_sends() const { return numbered_sends_; }

  Busy business() const {
    if (endpoints_.host.in_background()) return Busy::computing;
    return numbered_sends_ > 0 ? Busy::sending : Busy::no;
  }
  // The peer has a part to do in a long message.
  void await(PacketEndpoint& peer) {
    if (peer.local != nullptr && !peer.awaited_hook.is_linked()) awaited_.push_back(peer);
  }
  // Wakes the progress threads of those on this host that compute instead.
  void summon_awaited();

  bool in_burst() const { return in_burst_; }
  void forget_burst() { in_burst_ = false; }

 private:
  BlockAllocator& blocks() const { return endpoints_.blocks; }
  void note_flags(const PacketEndpoint& to, SendFlags flags) {
    if (flags == SendFlags::burst && to.holds_bursts) in_burst_ = true;
  }
  void choose_link(PacketEndpoint& to);
  bool is_awaited_here(const PacketEndpoint& to, const Send& send) const;
  // Sends the bytes from `sent` on, and queues a copy of what the link does not take.
  void send_or_copy(PacketEndpoint& to, Header header, const Data& data, Count sent);
  void send_rts(PacketEndpoint& to, Send& send, bool starved, SendFlags flags);
  void enqueue(PacketEndpoint& to, PendingSends& queue, PendingSend& pending);
  bool push(PacketEndpoint& to);
  bool return_buffers(PacketEndpoint& to);
  Index number(PacketEndpoint& to, Send& send);
  Send& unnumber(PacketEndpoint& to, Index number);

  List<PacketEndpoint, SelfUnlinkingHook, &PacketEndpoint::backlog_hook> backlog_;
  List<PacketEndpoint, SelfUnlinkingHook, &PacketEndpoint::awaited_hook> awaited_;
  std::size_t numbered_sends_ = 0;
  bool in_burst_ = false;
  Loopback loopback_;
  EndpointTable& endpoints_;
  std::vector<Transport*> transports_;
};

}  // namespace weft::packet
