#pragma once

#include <unordered_map>

#include "core/p2p/protocol/tagged/tagged_matcher.hpp"
#include "core/p2p/protocol/tagged/tagged_sender.hpp"

namespace weft {

struct OffloadCounters {
  std::uint64_t matched = 0;    // messages that the transport matched with a posted receive
  std::uint64_t claimed = 0;    // messages that were taken from it unmatched
  std::uint64_t announced = 0;  // those of either kind whose bytes followed separately
  Traffic traffic;              // a message counts as received once a receive has taken it
};

// Leaves matching to a tagged transport, for the peers that it carries. The engine polls it like
// any transport, but it has no links: sends and receives come to it whole.
class TaggedProtocol final : public Transport {
 public:
  TaggedProtocol(Engine& engine, std::unique_ptr<TaggedTransport> transport);
  ~TaggedProtocol() override;

  std::string_view name() const override { return "ofi"; }
  void start(Sink& sink) override;
  Link* connect(PeerId /*peer*/) override { return nullptr; }
  bool poll(PollDepth depth) override;
  bool holds_packets() override { return outbox_.owes_deliveries(); }
  bool drained() override { return outbox_.drained(); }
  int begin_sleep() override;
  void end_sleep() override { asleep_ = false; }

  Engine& engine() const { return engine_; }
  PeerId self() const;
  TaggedTransport& transport() const { return *transport_; }
  const TaggedLimits& limits() const { return limits_; }
  const TagLayout& layout() const { return layout_; }
  TaggedMatcher& inbox() { return inbox_; }
  TaggedSender& outbox() { return outbox_; }
  OffloadCounters& counters() { return counters_; }

  bool carries(PeerId peer) const { return transport_->carries(peer); }
  TaggedEndpoint& peer(PeerId id);
  const std::unordered_map<PeerId, TaggedEndpoint>& peers() const { return peers_; }
  void lose(TaggedEndpoint& peer, std::string_view cause);
  // Ends the receives and sends of a lane whose matcher has been closed.
  void close(ContextId address);

  // The message no longer takes memory here.
  void consumed(TaggedEndpoint& peer, const TaggedEnvelope& envelope);
  // As Inbox's functions of these names.
  bool has_starving_senders() const { return !starving_.empty(); }
  void relieve_starving_senders(Clock::time_point blocked_since);

  // This process's shares of the sums that Testimony describes.
  std::int64_t in_flight() const { return outbox_.transmitted() - inbox_.arrived(); }
  std::int64_t unconfirmed() const { return outbox_.bulk() - inbox_.held_bulk(); }

  // Waits until the peers have everything that was sent to them, and know the same of this process.
  void settle();
  // The same where a barrier has shown it, and messages that are still unreceived will stay so.
  void settle_after_barrier();

  // How many sends wait for credit or for their receivers' answers.
  std::size_t waiting_sends() const;
  // Logs the counters.
  void report() const;

 private:
  class Listener;

  void heed(TaggedEndpoint& from, const Notice& notice);
  void follow_up_claims();
  void trade_receipts();
  void send_receipt(TaggedEndpoint& peer, std::uint64_t count, bool awaited);

  Engine& engine_;
  std::unique_ptr<TaggedTransport> transport_;
  TaggedLimits limits_;
  TagLayout layout_;
  std::unordered_map<PeerId, TaggedEndpoint> peers_;
  TaggedMatcher inbox_{*this};
  TaggedSender outbox_{*this};
  std::vector<std::unique_ptr<Listener>> listeners_;
  List<TaggedEndpoint, SelfUnlinkingHook, &TaggedEndpoint::starving_hook> starving_;
  List<TaggedEndpoint, SelfUnlinkingHook, &TaggedEndpoint::untidy_hook> untidy_;
  OffloadCounters counters_;
  std::vector<std::pair<TaggedEndpoint*, Notice>> cancellations_;  // wait for all to be claimed
  std::vector<TaggedEndpoint*> newly_lost_;
  bool asleep_ = false;
};

}  // namespace weft
