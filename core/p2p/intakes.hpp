#pragma once

#include "core/p2p/tagged_inbox.hpp"

namespace weft {

// Counts an intake among the large ones for as long as it lives.
class Bulk {
 public:
  Bulk(int& count, Count bytes) : count_(count), share_(bytes > eager_limit ? 1 : 0) {
    count_ += share_;
  }
  Bulk(const Bulk&) = delete;
  Bulk& operator=(const Bulk&) = delete;
  ~Bulk() { count_ -= share_; }

 private:
  int& count_;
  int share_;
};

// A receive that the transport matches.
class Posting final : public Intake {
 public:
  Posting(TaggedInbox& inbox, ContextId address, Ref<const PeerList> peers, Receive& receive);

  bool begin() override;
  void finish(const Outcome& outcome) override;
  // MPI_Cancel.
  void cancel();
  // Like `cancel`, but the receive then ends with an error.
  void give_up(const Error& cause);
  ContextId address() const { return address_; }

 private:
  friend class TaggedInbox;

  enum class State : std::uint8_t { posted, cancelling, recalling, recalled };

  void deliver(const Outcome& outcome);

  TaggedInbox& inbox_;
  Receive& receive_;
  ContextId address_;
  State state_ = State::posted;
  Ref<const PeerList> peers_;
  TaggedPeer& peer_;
  std::unique_ptr<Error> cause_;
  std::span<std::byte> room_;
  Bulk bulk_;
  Staging staging_;
};

// A message that has been taken out of the transport's matching. Its label has the sender's rank,
// so unless it is announced, the peer is known only once a receive or probe brings a team.
class Claim final : public Intake {
 public:
  explicit Claim(TaggedInbox& inbox) : inbox_(inbox) {}

  bool begin() override;
  void finish(const Outcome& outcome) override;

  void identify(const PeerList& peers);
  // These two end the claim's life, now or when its bytes have come.
  void hand_to(Receive& receive);
  void drop();

 private:
  friend class TaggedInbox;

  enum class State : std::uint8_t { held, fetching, fetched };

  void note(const Outcome& found);
  void fetch(std::span<std::byte> room);
  void deliver();

  TaggedInbox& inbox_;
  Label label_;
  TaggedEnvelope envelope_;
  Count length_ = 0;
  State state_ = State::held;
  bool wanted_ = true;
  const char* failure_ = nullptr;
  TaggedPeer* peer_ = nullptr;
  Receive* taker_ = nullptr;
  std::span<std::byte> room_;
  std::optional<Bulk> bulk_;
  Staging staging_;
};

// The bytes of an announced message, which come in pieces of the transport's largest size.
class Stream final : public Intake {
 public:
  Stream(TaggedInbox& inbox, TaggedPeer& peer, std::uint64_t tag, Receive& receive);

  bool begin() override;
  void finish(const Outcome& outcome) override;

 private:
  TaggedInbox& inbox_;
  TaggedPeer& peer_;
  std::uint64_t tag_;
  Receive& receive_;
  std::span<std::byte> rest_;
  Bulk bulk_;
  Staging staging_;
};

}  // namespace weft
