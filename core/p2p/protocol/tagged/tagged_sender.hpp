#pragma once

#include "core/p2p/protocol/tagged/fabric.hpp"

namespace weft::tagged {

// The sending half of the protocol.
class Sender {
 public:
  // How many operations are in each state.
  struct Counts {
    int messages = 0;
    int starved = 0;
    int undelivered = 0;  // would be lost at an exit, and wait for no receive
    int receipts = 0;     // that a peer may need after this process has exited
    int owed = 0;         // a peer needs them, and no request stands for them any more
    int in_transport = 0;
    int bulk = 0;  // of those, the ones that end only once the peer has received them
  };

  explicit Sender(Fabric& fabric) : fabric_(fabric) {}

  void start(TaggedEndpoint& to, Send& send, SendMode mode);
  static void cancel(const Send& send);
  void notify(TaggedEndpoint& to, const Notice& notice);
  // Has the peer claim all that was started for it, and so drop what it will never receive.
  void disown(TaggedEndpoint& to);
  // The peer needs no more help to connect to this process.
  void note_connection(TaggedEndpoint& to);

  // The peer's answer to a numbered message or to its cancellation.
  static void hear_answer(TaggedEndpoint& to, const Notice& notice);
  static void lose(TaggedEndpoint& to);

  // Whether a message to this peer is unfinished.
  static bool has_messages(const TaggedEndpoint& to);
  static Count bytes_in_transport(const TaggedEndpoint& to);

  bool has_backlog() const { return !backlog_.empty(); }
  // These give what waits another try, and return whether anything moved.
  bool push();
  bool push(TaggedEndpoint& to);

  const Counts& counts() const { return counts_; }

 private:
  class SendOperation;

  static bool transmit(TaggedEndpoint::Queue& queue);
  void enqueue(TaggedEndpoint& to, const Notice& notice);
  void await_connection(TaggedEndpoint& to);
  bool lose_patience(TaggedEndpoint& to, Clock::time_point now) const;

  Fabric& fabric_;
  List<TaggedEndpoint, SelfUnlinkingHook, &TaggedEndpoint::backlog_hook> backlog_;
  Counts counts_;
};

}  // namespace weft::tagged
