#pragma once

#include "core/p2p/protocol/tagged/liveness.hpp"

namespace weft::tagged {

// The protocol in which a tagged transport matches, for the peers that it carries.
class TaggedProtocol final : public Protocol, public Pollable {
 public:
  // It adds itself to the table, which has no endpoint or context yet.
  TaggedProtocol(EndpointTable& endpoints, std::unique_ptr<TaggedTransport> transport);
  ~TaggedProtocol() override;

  std::unique_ptr<Endpoint> open(PeerId peer) override;
  void send(Endpoint& to, Send& send, SendMode mode, SendFlags /*flags*/) override {
    sender_.start(as_tagged(to), send, mode);
  }
  void cancel(Endpoint& to, Send& send) override;
  void signal(Endpoint& to, Signal signal) override {
    sender_.notify(as_tagged(to), {.kind = Notice::Kind::signal, .signal = signal});
  }
  void return_credit(Endpoint& endpoint) override;
  void lose(Endpoint& endpoint) override;
  void add_to(Census& census) const override;
  bool leave(bool after_barrier) override;

  std::string_view name() const override { return fabric_.transport->name(); }
  PathInfo path_to(PeerId /*peer*/) const override {
    return {text("{} ({})", name(), fabric_.transport->provider()), fabric_.transport->adapter()};
  }
  bool poll(PollDepth depth) override;
  bool holds_packets() override { return sender_.counts().owed > 0; }
  bool drained() override { return sender_.counts().undelivered == 0; }
  int begin_sleep() override;
  void end_sleep() override { asleep_ = false; }
  void before_exit() override { fabric_.transport->before_exit(); }

 private:
  class Listener;

  void hear(TaggedEndpoint& from, const Notice& notice);
  void follow_up_claims();
  void abandon_receives();
  void send_receipt(TaggedEndpoint& to, std::uint64_t count);

  Fabric fabric_;
  Sender sender_{fabric_};
  ReceiveQueue queue_{fabric_, sender_};
  TaggedMatcher matcher_{queue_};
  Liveness liveness_{fabric_, sender_, matcher_};
  std::vector<std::unique_ptr<Listener>> listeners_;
  // The notices that can be answered once the transport holds no unexpected message.
  std::vector<std::pair<TaggedEndpoint*, Notice>> after_claims_;
  bool asleep_ = false;
  std::optional<Clock::time_point> abandonment_due_;
};

}  // namespace weft::tagged
