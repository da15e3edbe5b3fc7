#pragma once

#include "core/p2p/channel.hpp"
#include "core/p2p/envelope.hpp"
#include "core/p2p/flood.hpp"

namespace weft {

class Engine;
class Matcher;
class Request;

// The receiving half of the protocols: matches envelopes, steers bytes, and returns credit.
class Inbox final : public Sink {
 public:
  Inbox(Engine& engine, Tally& tally) : engine_(engine), received_(&tally) {}

  bool deliver(PeerId from, Header header, std::span<const std::byte> payload) override;
  bool drain(PeerId from, Tap& tap) override;
  std::byte* landing(PeerId from, Header header, Count size) override;
  void lose(PeerId peer, std::string_view cause) override;
  void request_progress() override;
  // Like `lose`, for a guest that has disconnected or finalized. Only what needs that very process
  // fails: wildcards and collectives go on.
  void part(PeerId peer, std::string_view cause);

  // Transports stop after the message that finishes this request, so that those behind it stay in
  // place until their own receives are posted. Null for none.
  void await(const Request* request) { awaited_ = request; }

  // Likewise, once, after a short unexpected message of this lane that fits the pattern. Null for
  // none.
  void seek(const Matcher* lane, int source = any_source, int tag = any_tag) {
    sought_ = {lane, source, tag};
  }

  // While it lives, transports may stop before a short message that this lane could only keep.
  class Postponement {
   public:
    Postponement(Inbox& inbox, const Matcher* lane) : inbox_(inbox) { inbox_.postponed_ = lane; }
    Postponement(const Postponement&) = delete;
    Postponement& operator=(const Postponement&) = delete;
    ~Postponement() { inbox_.postponed_ = nullptr; }

   private:
    Inbox& inbox_;
  };

  // Names the tally of the messages that arrive from now on.
  void count_into(Tally& tally) { received_ = &tally; }

  // Asks for as much of an offer as fits `inflow`, which may end at once. `source` is the offer's
  // address, if it has one.
  void accept(Channel& channel, Index offer, Inflow& inflow, PeerAddress source = 0);
  // Ends a send that waits, and asks for no bytes.
  void release_sender(Channel& channel, Index offer);
  // Eager messages of this total length no longer take memory here.
  void consumed(Channel& channel, Count length, Count messages = 1) {
    channel.owed += length + messages * charge_for(0);
    if (channel.owed >= credit_batch) [[unlikely]]
      return_credit(channel);
  }

  bool has_starving_senders() const { return !starving_.empty(); }
  // Doubles the allowance of a sender that waits for credit, as far as the budget goes, if none of
  // its messages has been received for long enough. The caller has been blocked since
  // `blocked_since`.
  void relieve_starving_senders(Clock::time_point now, Clock::time_point blocked_since);

 private:
  void end_traffic(PeerId peer, std::string_view cause, bool orderly);
  bool keep_short_messages(Channel& channel, Matcher& matcher, Tap& tap);
  bool finds_sought(const Matcher& lane, int source, int tag);
  void begin_message(Channel& channel, Header envelope, std::span<const std::byte> payload);
  void keep_message(Channel& channel, Matcher* matcher, Header envelope,
                    std::span<const std::byte> payload);
  static void begin_inflow(Channel& channel, Inflow& inflow, std::span<const std::byte> payload);
  void take_offer(Channel& channel, Header envelope, const Control& offer);
  void take_back_offer(Channel& channel, Header envelope, const Control& request);
  // Returns how many bytes at the start of the inflow are left to the sender.
  Count fetch_directly(Channel& channel, Index offer, const Inflow& inflow, PeerAddress source);
  // Takes the oldest accepted offer off its channel.
  Inflow& end_stream(Channel& channel);
  void return_credit(Channel& channel);

  Engine& engine_;
  Tally* received_;
  Flood flood_;
  const Request* awaited_ = nullptr;
  const Matcher* postponed_ = nullptr;
  struct {
    const Matcher* lane;
    int source;
    int tag;
  } sought_{};
  List<Channel, SelfUnlinkingHook, &Channel::starving_hook> starving_;
};

}  // namespace weft
