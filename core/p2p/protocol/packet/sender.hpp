#pragma once

#include "core/p2p/protocol/endpoint.hpp"

namespace weft {

class Engine;

// The sending half of the protocols: spends credit, keeps offers, and queues what links refuse.
class Outbox {
 public:
  explicit Outbox(Engine& engine) : engine_(engine) {}

  // Sends an eager message, whose length is in the envelope, if the link takes its start now.
  bool try_send(Endpoint& endpoint, Header envelope, const Data& data, SendFlags flags) {
    if (!endpoint.may_send(data.bytes)) [[unlikely]]
      return false;
    note_pace(endpoint, flags);
    const Count sent = endpoint.link->send(envelope, data, 0, flags);
    if (sent != data.bytes) [[unlikely]] {
      if (sent == Link::refused) return false;
      send_rest(endpoint, data, sent);
    }
    endpoint.note_sent(data.bytes);
    return true;
  }

  // Carries out `send`, whose data and envelope are set.
  void start(Endpoint& endpoint, Send& send, bool synchronous, SendFlags flags);
  void cancel(Send& send);
  void send_control(Endpoint& endpoint, Header header, Control control,
                    SendFlags flags = SendFlags::now);

  // The peer's answers to an offer.
  void place(Endpoint& endpoint, const Control& answer);
  void accepted(Endpoint& endpoint, const Control& answer);
  void cancelled(Endpoint& endpoint, const Control& answer);
  void lose(Endpoint& endpoint);

  bool has_backlog() const { return !backlog_.empty(); }
  // Gives every waiting parcel another try. Returns whether anything moved.
  bool push();
  // Copies the eager messages that wait, so that their sends finish. Returns whether any did.
  bool return_buffers();
  // Whether nothing that a peer needs is left here.
  bool drained() const;
  // Whether some message to this peer is still queued or on offer.
  bool owes(const Endpoint& endpoint) const;
  bool has_offer(const Endpoint& endpoint, std::uint32_t context) const;
  bool has_offers() const { return open_offers_ > 0; }
  std::size_t open_offers() const { return open_offers_; }

  bool in_burst() const { return in_burst_; }
  void forget_burst() { in_burst_ = false; }

 private:
  void note_pace(const Endpoint& endpoint, SendFlags flags) {
    if (flags == SendFlags::burst && endpoint.holds_bursts) in_burst_ = true;
  }
  void send_rest(Endpoint& endpoint, const Data& data, Count sent);
  // Sends the bytes from `sent` on, and queues a copy of what the link does not take.
  void send_or_copy(Endpoint& endpoint, Header header, const Data& data, Count sent);
  void enqueue(Endpoint& endpoint, PendingSends& parcels, PendingSend& pending);
  bool push(Endpoint& endpoint);
  bool return_buffers(Endpoint& endpoint);
  Index open_offer(Endpoint& endpoint, Send& send);
  Send& offered(const Endpoint& endpoint, Index offer);
  Send& close_offer(const Endpoint& endpoint, Index offer);

  Engine& engine_;
  bool in_burst_ = false;
  List<Endpoint, SelfUnlinkingHook, &Endpoint::backlog_hook> backlog_;
  Slab<Send> offers_;
  std::size_t open_offers_ = 0;
};

}  // namespace weft
