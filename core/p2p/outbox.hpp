#pragma once

#include "core/p2p/channel.hpp"

namespace weft {

class Engine;

// The sending half of the protocols: spends credit, keeps offers, and queues what links refuse.
class Outbox {
 public:
  explicit Outbox(Engine& engine) : engine_(engine) {}

  // Sends an eager message, whose length is in the envelope, if the link takes its start now.
  bool try_send(Channel& channel, Header envelope, const Data& data, Pace pace) {
    if (!channel.may_send(data.bytes)) [[unlikely]]
      return false;
    note_pace(channel, pace);
    const Count sent = channel.link->send(envelope, data, 0, pace);
    if (sent != data.bytes) [[unlikely]] {
      if (sent == Link::refused) return false;
      send_rest(channel, data, sent);
    }
    channel.note_sent(data.bytes);
    return true;
  }

  // Carries out `send`, whose data and envelope are set.
  void start(Channel& channel, Send& send, bool synchronous, Pace pace);
  void cancel(Send& send);
  void send_control(Channel& channel, Header header, Control control, Pace pace = Pace::now);

  // The peer's answers to an offer.
  void place(Channel& channel, const Control& answer);
  void accepted(Channel& channel, const Control& answer);
  void cancelled(Channel& channel, const Control& answer);
  void lose(Channel& channel);

  bool has_backlog() const { return !backlog_.empty(); }
  // Gives every waiting parcel another try. Returns whether anything moved.
  bool push();
  // Copies the eager messages that wait, so that their sends finish. Returns whether any did.
  bool return_buffers();
  // Whether nothing that a peer needs is left here.
  bool drained() const;
  // Whether some message to this peer is still queued or on offer.
  bool owes(const Channel& channel) const;
  bool has_offer(const Channel& channel, std::uint32_t context) const;
  bool has_offers() const { return open_offers_ > 0; }
  std::size_t open_offers() const { return open_offers_; }

  bool in_burst() const { return in_burst_; }
  void forget_burst() { in_burst_ = false; }

 private:
  void note_pace(const Channel& channel, Pace pace) {
    if (pace == Pace::burst && channel.holds_bursts) in_burst_ = true;
  }
  void send_rest(Channel& channel, const Data& data, Count sent);
  // Sends the bytes from `sent` on, and queues a copy of what the link does not take.
  void send_or_copy(Channel& channel, Header header, const Data& data, Count sent);
  void enqueue(Channel& channel, Parcels& parcels, Parcel& parcel);
  bool push(Channel& channel);
  bool return_buffers(Channel& channel);
  Index open_offer(Channel& channel, Send& send);
  Send& offered(const Channel& channel, Index offer);
  Send& close_offer(const Channel& channel, Index offer);

  Engine& engine_;
  bool in_burst_ = false;
  List<Channel, SelfUnlinkingHook, &Channel::backlog_hook> backlog_;
  Slab<Send> offers_;
  std::size_t open_offers_ = 0;
};

}  // namespace weft
