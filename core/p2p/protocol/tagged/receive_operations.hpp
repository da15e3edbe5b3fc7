#pragma once

#include "core/p2p/protocol/tagged/tagged_matcher.hpp"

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
class Posting final : public ReceiveOperation {
 public:
  Posting(TaggedMatcher& inbox, ContextId address, TaggedEndpoint& peer, Receive& receive);

  bool begin() override;
  void finish(const Outcome& outcome) override;
  // MPI_Cancel.
  void cancel();
  // Like `cancel`, but the receive then ends with an error.
  void give_up(const Error& cause);
  ContextId address() const { return address_; }

 private:
  friend class TaggedMatcher;

  enum class State : std::uint8_t { posted, cancelling, recalling, recalled };

  void deliver(const Outcome& outcome);

  TaggedMatcher& inbox_;
  Receive& receive_;
  ContextId address_;
  State state_ = State::posted;
  TaggedEndpoint& peer_;
  std::unique_ptr<Error> cause_;
  std::span<std::byte> room_;
  // An announcement may come instead of a message that is shorter than itself.
  std::array<std::byte, sizeof(Announcement)> overwritten_;
  Bulk bulk_;
  Staging staging_;
};

// A message that has been taken out of the transport's matching.
class Claim final : public ReceiveOperation {
 public:
  explicit Claim(TaggedMatcher& inbox) : inbox_(inbox) {}

  bool begin() override;
  void finish(const Outcome& outcome) override;

  // These two end the claim's life, now or when its bytes have come.
  void hand_to(Receive& receive);
  void drop();

 private:
  friend class TaggedMatcher;

  enum class State : std::uint8_t { held, fetching, fetched };

  void note(const Outcome& found);
  bool is_bulk() const;
  void fetch(std::span<std::byte> room);
  void deliver();

  TaggedMatcher& inbox_;
  Label label_;
  TaggedEnvelope envelope_;
  Announcement message_;
  State state_ = State::held;
  bool wanted_ = true;
  const char* failure_ = nullptr;
  TaggedEndpoint* peer_ = nullptr;
  Receive* taker_ = nullptr;
  std::span<std::byte> room_;
  std::optional<Bulk> bulk_;
  Staging staging_;
};

// The bytes of an announced message, which come in pieces of the transport's largest size.
class Stream final : public ReceiveOperation {
 public:
  Stream(TaggedMatcher& inbox, TaggedEndpoint& peer, Receive& receive);
  ~Stream() override { inbox_.streams_.remove(number_); }

  bool begin() override;
  void finish(const Outcome& outcome) override;
  void give_up_on(const TaggedEndpoint& lost);

 private:
  TaggedMatcher& inbox_;
  TaggedEndpoint& peer_;
  Index number_;
  Receive& receive_;
  std::span<std::byte> rest_;
  Bulk bulk_;
  Staging staging_;
};

}  // namespace weft
