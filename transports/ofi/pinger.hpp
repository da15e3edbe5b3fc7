#pragma once

#include <list>
#include <set>

#include "core/transport/tagged_transport.hpp"

namespace weft::ofi {

// Sends pings through the provider, and answers those of its peers whenever it is polled.
class Pinger final : OperationContext {
 public:
  explicit Pinger(TaggedTransport& transport) : transport_(transport) {}

  void start(PeerId self);

  void ping(PeerId peer) { enqueue(peer, Kind::ping); }
  // The peers that have answered since the last call.
  std::set<PeerId> take_echoes() { return std::exchange(echoes_, {}); }

  bool has_backlog() const { return listener_is_due_ || !waiting_.empty(); }
  // Gives the provider again what it has refused.
  void push();
  // Drops what the provider has refused since so many calls of this ago: the peer may have gone.
  void expire(int calls);
  // Whether the operation that has just finished was one of these. They are not the job's progress.
  bool take_finished() { return std::exchange(finished_, false); }

 private:
  enum class Kind : std::uint8_t { ping, echo };

  struct Message final : OperationContext {
    Message(Pinger& owner, PeerId peer, Kind what) : pinger(owner), to(peer), kind(what) {}
    void finish(const Outcome& outcome) override;

    Pinger& pinger;
    PeerId to;
    Kind kind;
    int age = 0;
  };

  void finish(const Outcome& outcome) override;
  void enqueue(PeerId peer, Kind kind);

  TaggedTransport& transport_;
  PeerId self_ = 0;
  std::uint64_t tag_ = 0;
  Kind heard_{};
  bool listener_is_due_ = false;
  bool finished_ = false;
  std::list<Message> waiting_;
  std::list<Message> sent_;
  std::set<PeerId> echoes_;
};

}  // namespace weft::ofi
