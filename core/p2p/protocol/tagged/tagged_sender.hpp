#pragma once

#include "core/p2p/protocol/tagged/tagged_endpoint.hpp"

namespace weft {

class TaggedProtocol;

// The sending half of the protocols over a tagged transport.
class TaggedSender {
 public:
  explicit TaggedSender(TaggedProtocol& offload) : offload_(offload) {}

  // Carries out `send`, whose data and envelope are set.
  void start(TaggedEndpoint& peer, Send& send, bool synchronous);
  // The send's status tells whether this worked.
  static void cancel(Queued& message);
  // `awaited` is for a notice that the peer may need after this process has exited.
  void notify(TaggedEndpoint& peer, const Notice& notice, bool awaited = false);
  // Has the peer claim all that was started for it, and so drop what it will never receive.
  void disown(TaggedEndpoint& peer);

  // The peer's answers.
  void taken(TaggedEndpoint& peer, const Notice& notice);
  void cancelled(TaggedEndpoint& peer, const Notice& notice);
  void receipt(TaggedEndpoint& peer, const Notice& notice);
  void tidied(TaggedEndpoint& peer, const Notice& notice);
  void lose(TaggedEndpoint& peer);

  bool has_backlog() const { return !backlog_.empty(); }
  // Gives everything that waits another try. Returns whether anything moved.
  bool push();

  // Whether everything has left, but for messages that still wait for their receives.
  bool drained() const { return undelivered_ == 0; }
  bool has_messages() const { return messages_ > 0; }
  bool has_awaited_notices() const { return awaited_notices_ > 0; }
  // Whether a peer needs something that no request of the program's stands for any more.
  bool owes_deliveries() const { return owed_ > 0; }
  int bulk() const { return bulk_; }
  std::int64_t transmitted() const { return transmitted_; }

 private:
  class SendOperation;

  static SendOperation* find(const TaggedEndpoint& peer, Index number);
  bool push(TaggedEndpoint& peer);
  bool transmit(TaggedEndpoint::Queue& queue);
  bool lose_patience(TaggedEndpoint& peer, Clock::time_point now) const;

  TaggedProtocol& offload_;
  List<TaggedEndpoint, SelfUnlinkingHook, &TaggedEndpoint::backlog_hook> backlog_;
  int messages_ = 0;
  int undelivered_ = 0;
  int awaited_notices_ = 0;
  int owed_ = 0;
  std::int64_t transmitted_ = 0;
  int bulk_ = 0;        // operations in the transport that end only once the peer has received them
  int unfinished_ = 0;  // sends that the transport has
};

}  // namespace weft
