#pragma once

#include "core/p2p/protocol/packet/sender.hpp"

namespace weft::packet {

// The receiving half of the protocol: matches envelopes, and steers bytes.
class Receiver final : public Sink {
 public:
  // Now and then a receive that looks at one ring alone has to look everywhere else too.
  static constexpr std::uint32_t immediate_receives_per_poll = 32;

  Receiver(EndpointTable& endpoints, Sender& sender) : endpoints_(endpoints), sender_(sender) {}

  void attach(PeerId peer, const Transport& route, RingReceiver* ring) override;
  bool deliver(PeerId peer, Header header, std::span<const std::byte> payload) override;
  bool drain(PeerId peer, RingReceiver& ring) override;
  std::byte* landing(PeerId peer, Header header, Count size) override;
  void lose(PeerId peer, std::string_view cause) override { endpoints_.lose(peer, cause); }
  void part(PeerId peer, std::string_view cause) override { endpoints_.lose(peer, cause, true); }
  void renew(PeerId peer) override;
  bool owes(PeerId peer) override;
  void request_progress() override { endpoints_.host.request_progress(); }

  // Transports stop after the message that finishes this request, so that those behind it stay in
  // place until their own receives are posted. Null for none.
  void await(const Request* request) { awaited_ = request; }
  // Likewise, once, after a short unexpected message of this lane that fits. Null for none.
  void seek(const Matcher* lane, Pattern pattern = {}) {
    sought_lane_ = lane;
    sought_ = pattern;
  }
  // Transports may stop before a short message that this lane could only keep. Null for none.
  void postpone(const Matcher* lane) { postponed_ = lane; }
  // Counts a receive that looks at one ring alone. Returns whether a poll is due.
  bool count_immediate_receive() {
    return ++immediate_receives_ % immediate_receives_per_poll == 0;
  }

 private:
  bool keep_short_messages(PacketEndpoint& from, Matcher& lane, RingReceiver& ring);
  Matcher* lane_for(Header& envelope) const;
  void begin_message(PacketEndpoint& from, Header envelope, std::span<const std::byte> payload);
  void hear_rts(PacketEndpoint& from, Header envelope, const Control& rts);
  void hear_cancel(PacketEndpoint& from, Header envelope, const Control& request);

  EndpointTable& endpoints_;
  Sender& sender_;
  const Request* awaited_ = nullptr;
  const Matcher* postponed_ = nullptr;
  const Matcher* sought_lane_ = nullptr;
  Pattern sought_;
  std::uint32_t immediate_receives_ = 0;
};

}  // namespace weft::packet
