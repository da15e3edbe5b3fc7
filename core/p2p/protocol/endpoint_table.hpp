#pragma once

#include <functional>
#include <vector>

#include "core/p2p/match/context_table.hpp"
#include "core/p2p/protocol/endpoint.hpp"

namespace weft {

// What the protocols ask of the loop that drives them.
class ProtocolHost {
 public:
  // As Sink's function of this name.
  virtual void request_progress() = 0;
  // Whether the caller is the progress thread.
  virtual bool in_background() const = 0;
  virtual void hear(PeerId from, Signal signal) = 0;

 protected:
  ~ProtocolHost() = default;
};

class LossListener {
 public:
  // Follows all else that a loss brings about. It may be called inside transports.
  virtual void note_loss(PeerId peer, const Loss& loss) = 0;

 protected:
  ~LossListener() = default;
};

// An engine's peers, and the rules that hold for them whatever their protocol.
class EndpointTable {
 public:
  EndpointTable(const EngineConfig& given, BlockAllocator& allocator, ContextTable& table,
                ProtocolHost& loop)
      : config(given), blocks(allocator), contexts(table), host(loop), budget_(given.limits) {
    contexts.tolerates_failures = config.tolerates_failures;
  }

  // A peer gets the protocol that was added last of those that carry it.
  void add(Protocol& protocol) { protocols_.insert(protocols_.begin(), &protocol); }
  const std::vector<Protocol*>& protocols() const { return protocols_; }

  Endpoint* find(PeerId peer) const {
    return peer < endpoints_.size() ? endpoints_[peer].get() : nullptr;
  }
  Endpoint& operator[](PeerId peer) {
    Endpoint* known = find(peer);
    return known != nullptr ? *known : open(peer);
  }
  void for_each(const std::function<void(Endpoint&)>& visit) const;

  // The one way in which a peer is lost. Its messages that have arrived can still be received.
  void lose(PeerId peer, std::string_view cause, bool orderly = false);
  // The peer has dropped a send's message, because their context is revoked. Returns the error.
  const Error& note_refusal(PeerId peer, const Send& send) const;

  // Queues a message that no receive has taken, or drops it if its lane is gone or closed.
  [[gnu::always_inline]] void keep(Matcher* lane, UnexpectedMessage& message) const {
    if (lane == nullptr || lane->closed()) [[unlikely]] {
      message.refused = lane != nullptr && lane->refuses();
      return message.drop();
    }
    lane->add(message);
    raise(EventKind::unexpected_message, {message.length, message.sender, message.tag});
  }
  void raise(EventKind kind, Event event) const {
    if (config.event_listener != nullptr && config.event_listener->listens) [[unlikely]]
      config.event_listener->note(kind, event);
  }

  // The peer waits for credit, until its protocol unlinks it.
  void note_starvation(Endpoint& sender);
  bool has_starving_senders() const { return !starving_.empty(); }
  // The caller has been blocked since this time, which for one that polls lies in the future.
  void relieve_starving_senders(Clock::time_point blocked_since);
  BufferBudget& budget() { return budget_; }

  const EngineConfig& config;
  BlockAllocator& blocks;
  ContextTable& contexts;
  ProtocolHost& host;
  std::vector<LossListener*> loss_listeners;
  bool peers_stay = false;  // so one that has exited is lost

 private:
  [[gnu::cold]] Endpoint& open(PeerId peer);

  std::vector<std::unique_ptr<Endpoint>> endpoints_;
  List<Endpoint, SelfUnlinkingHook, &Endpoint::starving_hook> starving_;
  std::vector<Protocol*> protocols_;
  BufferBudget budget_;
};

}  // namespace weft
