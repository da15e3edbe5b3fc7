#pragma once

#include "core/p2p/match/envelope.hpp"
#include "core/p2p/protocol/endpoint.hpp"
#include "core/p2p/protocol/packet/flood.hpp"

namespace weft {

class Engine;
class Matcher;
class Request;

// The receiving half of the protocols: matches envelopes, steers bytes, and returns credit.
class Inbox final : public Sink {
 public:
  Inbox(Engine& engine, Tally& tally) : engine_(engine), received_(&tally) {}

  bool deliver(PeerId from, Header header, std::span<const std::byte> payload) override;
  bool drain(PeerId from, RingReceiver& ring_receiver) override;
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
  void accept(Endpoint& endpoint, Index offer, ReceiveTarget& target, PeerAddress source = 0);
  // Ends a send that waits, and asks for no bytes.
  void release_sender(Endpoint& endpoint, Index offer);
  // Eager messages of this total length no longer take memory here.
  void consumed(Endpoint& endpoint, Count length, Count messages = 1) {
    endpoint.owed += length + messages * charge_for(0);
    if (endpoint.owed >= credit_batch) [[unlikely]]
      return_credit(endpoint);
  }

  bool has_starving_senders() const { return !starving_.empty(); }
  // Doubles the allowance of a sender that waits for credit, as far as the budget goes, if none of
  // its messages has been received for long enough. The caller has been blocked since
  // `blocked_since`.
  void relieve_starving_senders(Clock::time_point now, Clock::time_point blocked_since);

 private:
  void end_traffic(PeerId peer, std::string_view cause, bool orderly);
  bool keep_short_messages(Endpoint& endpoint, Matcher& matcher, RingReceiver& ring_receiver);
  bool finds_sought(const Matcher& lane, int source, int tag);
  void begin_message(Endpoint& endpoint, Header envelope, std::span<const std::byte> payload);
  void keep_message(Endpoint& endpoint, Matcher* matcher, Header envelope,
                    std::span<const std::byte> payload);
  static void begin_inflow(Endpoint& endpoint, ReceiveTarget& target,
                           std::span<const std::byte> payload);
  void take_offer(Endpoint& endpoint, Header envelope, const Control& offer);
  void take_back_offer(Endpoint& endpoint, Header envelope, const Control& request);
  // Returns how many bytes at the start of the inflow are left to the sender.
  Count fetch_directly(Endpoint& endpoint, Index offer, const ReceiveTarget& target,
                       PeerAddress source);
  // Takes the oldest accepted offer off its channel.
  ReceiveTarget& end_stream(Endpoint& endpoint);
  void return_credit(Endpoint& endpoint);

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
  List<Endpoint, SelfUnlinkingHook, &Endpoint::starving_hook> starving_;
};

}  // namespace weft
