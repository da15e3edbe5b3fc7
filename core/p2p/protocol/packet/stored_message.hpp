#pragma once

#include "core/p2p/protocol/packet/packet_endpoint.hpp"

namespace weft::packet {

// An unexpected message: its bytes, or the RTS that stands for them.
class StoredMessage final : public UnexpectedMessage, public ReceiveTarget {
 public:
  StoredMessage(PacketEndpoint& from, const Header& envelope, Count bytes) : from_(&from) {
    source = envelope.source;
    tag = envelope.tag;
    length = expected = bytes;
    sender = from.peer;
    ++from.unmatched;
  }
  ~StoredMessage() override { stop_starving(); }

  // It is one of these two.
  void make_room(BlockAllocator& blocks);
  void note_rts(const Control& rts);

  // For an RTS that came for want of credit: until it is fetched, its sender counts as starving.
  void starve();
  void fetch(BlockAllocator& blocks);
  void stop_starving();

  // Its sender has taken it back.
  void cancel();

  void hand_to(Receive& receive) override;
  void drop() override;
  bool try_receive(const Data& data, Status& received) override;
  void end_transfer(const Error* cause) override;

 private:
  enum class State : std::uint8_t { rts, arriving, whole, lost };

  Count charge() const { return state_ == State::rts ? 0 : charge_for(length); }
  Arrival arrival() const { return {source, tag, length, charge()}; }
  void answer_sender();

  PacketEndpoint* from_;
  State state_ = State::rts;
  bool wanted_ = true;
  bool starving_ = false;
  Receive* taker_ = nullptr;  // the receive that matched it while it was arriving
  ScratchBuffer large_bytes_;
  union {
    std::array<std::byte, 40> small_bytes_;
    PeerAddress address_;  // in the state `rts`
  };
};
static_assert(sizeof(StoredMessage) <= charge_for(0));

}  // namespace weft::packet
