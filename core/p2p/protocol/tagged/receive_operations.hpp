#pragma once

#include "core/p2p/protocol/tagged/tagged_sender.hpp"

namespace weft::tagged {

// An operation that takes bytes from the transport.
class ReceiveOperation : public OperationContext {
 public:
  // Returns whether the transport took it.
  virtual bool begin() = 0;

  SelfUnlinkingHook hook;

 protected:
  ~ReceiveOperation() = default;
};

using ReceiveOperations = List<ReceiveOperation, SelfUnlinkingHook, &ReceiveOperation::hook>;

// What the receive operations share.
struct ReceiveQueue {
  ReceiveQueue(Fabric& shared, Sender& out) : fabric(shared), sender(out) {}

  void begin(ReceiveOperation& operation) {
    if (!refused.empty() || !operation.begin()) refused.push_back(operation);
  }
  // Ends a match, and has the bytes of an announced message come. Returns whether that is all.
  bool take(TaggedEndpoint& from, const Envelope& envelope, int source, const Announcement& message,
            Receive& receive);

  Fabric& fabric;
  Sender& sender;
  ReceiveOperations refused;  // wait for room in the transport
  int posted = 0;
  int bulk = 0;       // operations that may be moving a long message
  int held_bulk = 0;  // claims that may keep their senders waiting
  // Messages that the transport matched, that were claimed, and whose bytes came as a stream.
  std::uint64_t matched = 0;
  std::uint64_t claimed = 0;
  std::uint64_t announced = 0;
};

// A receive that the transport matches. It owns itself.
class Posting final : public ReceiveOperation, public PostedReceive::Delegate, public Pooled {
 public:
  Posting(ReceiveQueue& queue, ContextId address, TaggedEndpoint& from, Receive& receive);

  bool begin() override;
  void finish(const Outcome& outcome) override;
  void withdraw(const Error* cause) override;
  ContextId address() const override { return address_; }
  Receive& receive() const { return receive_; }

  // As `withdraw`, but the outcome comes with a later poll.
  void begin_withdrawal(const Error* cause);
  // Takes the receive back for the engine's matcher. After a poll, `is_recalled` says that it
  // worked, and the caller then destroys this.
  void recall();
  bool is_recalled() const { return state_ == State::recalled; }
  // If its sender is lost, ends the receive without the transport, which may yet finish this.
  void abandon_if_lost();

 private:
  enum class State : std::uint8_t { posted, withdrawing, recalling, recalled, abandoned };

  void deliver(const Outcome& outcome);

  ReceiveQueue& queue_;
  Receive& receive_;
  TaggedEndpoint& from_;
  ContextId address_;
  State state_ = State::posted;
  std::unique_ptr<Error> cause_;
  std::span<std::byte> room_;
  // An announcement may come instead of a message that is shorter than itself.
  std::array<std::byte, sizeof(Announcement)> overwritten_;
  Share posted_;
  Share open_;
  Share bulk_;
  Staging staging_;
};

// A message that has been taken out of the transport's matching.
class Claim final : public ReceiveOperation, public UnexpectedMessage, public Fetch {
 public:
  explicit Claim(ReceiveQueue& queue) : queue_(queue) {}

  // Returns the address of the message's lane. Its source is yet to be set.
  ContextId note(const Outcome& found);
  // Frees the transport's buffer, if the message is short.
  void fetch_if_short();

  bool begin() override;
  void finish(const Outcome& outcome) override;
  void hand_to(Receive& receive) override;
  void drop() override;
  // Its peer is lost while it is being fetched.
  void give_up() { queue_.fabric.transport->cancel(*this); }
  // Ends its receive without the transport.
  void abandon();

 private:
  enum class State : std::uint8_t { held, fetching, fetched };

  std::span<std::byte> stage() { return staging_.resize(queue_.fabric.blocks, length); }
  void fetch(std::span<std::byte> room);
  void deliver();

  ReceiveQueue& queue_;
  TaggedEndpoint* from_ = nullptr;
  Label label_;
  Envelope envelope_;
  State state_ = State::held;
  bool wanted_ = true;
  const Error* failure_ = nullptr;
  Receive* taker_ = nullptr;
  std::span<std::byte> room_;
  std::uint32_t piece_ = 0;  // of an announced message
  Share open_;
  Share bulk_;
  Staging staging_;
};

// The bytes of an announced message, a piece at a time. It owns itself.
class Stream final : public ReceiveOperation, public Pooled {
 public:
  Stream(ReceiveQueue& queue, TaggedEndpoint& from, Receive& receive, Count piece);

  bool begin() override;
  void finish(const Outcome& outcome) override;
  // Its peer is lost.
  void give_up();
  // Ends its receive without the transport.
  void abandon();

 private:
  Count rest() const { return receive_.status().bytes - received_; }

  ReceiveQueue& queue_;
  TaggedEndpoint& from_;
  Index number_;
  Receive& receive_;
  Count received_ = 0;
  bool abandoned_ = false;
  Count piece_;
  Share open_;
  Share bulk_;
  Staging staging_;
};

}  // namespace weft::tagged
