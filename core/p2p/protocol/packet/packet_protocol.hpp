#pragma once

#include "core/p2p/protocol/packet/receiver.hpp"
#include "core/transport/ring_ends.hpp"

namespace weft::packet {

// The protocol in which Weft matches, over transports that only move packets.
//
// Its fast paths take any endpoint. Each returns false, having done nothing, unless the endpoint
// has the link or the ring that it needs, which only this protocol's endpoints can.
class PacketProtocol final : public Protocol {
 public:
  explicit PacketProtocol(EndpointTable& endpoints)
      : sender(endpoints), receiver(endpoints, sender), endpoints_(endpoints) {}

  std::unique_ptr<Endpoint> open(PeerId peer) override;
  void send(Endpoint& to, Send& send, SendMode mode, SendFlags flags) override {
    sender.start(as_packet(to), send, mode, flags);
  }
  void cancel(Endpoint& to, Send& send) override { sender.cancel(as_packet(to), send); }
  void signal(Endpoint& to, Signal signal) override;
  void return_credit(Endpoint& endpoint) override;
  void lose(Endpoint& endpoint) override;
  void add_to(Census& census) const override;

  // Whether this process's packets to the peer go through a ring. It connects to find out.
  bool writes_ring_to(Endpoint& to) {
    return &to.protocol == this && sender.connect(as_packet(to)) && to.ring_sender != nullptr;
  }

  // Puts a message of at most `RingSender::longest` bytes straight into the ring. It never throws.
  [[gnu::always_inline]] static bool try_send_short(Endpoint& to, Header envelope,
                                                    const std::byte* bytes, Count size) {
    if (to.ring_sender == nullptr || !as_packet(to).may_send(size) ||
        !to.ring_sender->send_short(envelope, bytes, size)) [[unlikely]] {
      return false;
    }
    as_packet(to).note_sent(size);
    return true;
  }

  bool try_send(Endpoint& to, Header envelope, const Data& data, SendFlags flags) {
    return to.link != nullptr && sender.try_send(as_packet(to), envelope, data, flags);
  }

  // Takes the record at the head of the peer's ring, which has this stamp, if it is a whole message
  // for the lane that fits the pattern and the buffer.
  [[gnu::always_inline]] static bool try_take(Endpoint& from, Stamp stamp, ContextId address,
                                              Pattern pattern, const Data& data, Status& status) {
    RingReceiver& ring = *from.ring_receiver;
    if (!ring.is_new(stamp) || !ring.shows(message_kind, address, stamp.size)) return false;
    const Count length = stamp.size;
    const Arrival message{ring.record().header.source, ring.record().header.tag, length,
                          charge_for(length)};
    if (message.source != pattern.source || length > data.bytes ||
        (message.tag != pattern.tag && pattern.tag != any_tag)) {
      return false;
    }
    if (stamp.chunk == Stamp::no_chunk) [[likely]] {
      ring.take(data.base, stamp.size);
    } else {
      ring.take_chunk(data.base, stamp);
    }
    end_match(from, message, length, status);
    return true;
  }
  // The caller is about to wait at the head of this peer's ring.
  static void stop_postponing(Endpoint& from) { as_packet(from).postponed_at.reset(); }

  Sender sender;
  Receiver receiver;

 private:
  EndpointTable& endpoints_;
  std::vector<const PacketEndpoint*> ranks_;  // of this job
};

}  // namespace weft::packet
