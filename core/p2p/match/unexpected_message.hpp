#pragma once

#include <array>
#include <memory>

#include "core/base/scratch_buffer.hpp"
#include "core/p2p/match/team.hpp"
#include "core/p2p/protocol/endpoint.hpp"
#include "core/p2p/request/request.hpp"

namespace weft {

class Claim;
class Inbox;
class Receive;

inline constexpr std::size_t message_block_size = 256;

// A message that arrived before its receive: its envelope, and its bytes unless the sender has
// only offered them.
class UnexpectedMessage final : public Pooled<message_block_size>,
                                private ReceiveTarget,
                                private CreditWaiter {
 public:
  // MPI_MESSAGE_NO_PROC, which has no object.
  static constexpr Index no_proc_index = 0;

  UnexpectedMessage(Inbox& inbox, Endpoint& from, int source, int tag, Count length)
      : inbox_(&inbox), from_(&from), source_(source), tag_(tag) {
    expected = length;
  }

  // One that a tagged transport has given up.
  UnexpectedMessage(Claim& claim, Endpoint& from, int source, int tag, Count length)
      : claim_(&claim), from_(&from), source_(source), tag_(tag), state_(State::claimed) {
    expected = length;
  }

  static UnexpectedMessage* find(Index index) { return slab_->find(index); }

  // Takes the message out of matching for good, and numbers it for a handle until it is received.
  Index publish(const Team& team, Ref<ErrorOwner> owner);

  // Receives, and destroys, a published message if it is short, has all come and fits.
  bool try_receive(const Data& data, Status& received);

  ErrorOwner* owner() const { return owner_.get(); }
  Status status() const { return {.source = source_, .tag = tag_, .bytes = expected}; }

 private:
  friend class Context;
  friend class Inbox;
  friend class Matcher;
  friend class Receive;
  friend class TaggedMatcher;

  enum class State : std::uint8_t { offered, arriving, whole, lost, claimed };

  // Whether its send may still be under way, and is known by `offer_`.
  bool is_open() const { return state_ == State::offered || sender_waits_; }
  void make_room();
  void release_sender();
  // These two end the message's life, now or when its last bytes have come.
  void hand_to(Receive& receive);
  void drop();
  void end_transfer(const Error* cause) override;

  static inline constinit Immortal<Slab<UnexpectedMessage>> slab_{no_proc_index + 1};

  union {
    Inbox* inbox_;
    Claim* claim_;  // in the state `claimed`, which is for life
  };
  Endpoint* from_;
  int source_;
  int tag_;
  State state_ = State::offered;
  bool wanted_ = true;              // false once its context has closed
  bool sender_waits_ = false;       // though it is not an offer
  std::uint8_t indexed_under_ = 0;  // a bit for each of the matcher's kinds of key
  Index offer_ = 0;
  Index index_ = no_proc_index;
  Receive* taker_ = nullptr;  // the receive that matched it while it was arriving
  Ref<ErrorOwner> owner_;
  ListHook arrival_hook_;
  std::array<ListHook, 3> key_hooks_;
  ScratchBuffer large_bytes_;
  union {
    std::array<std::byte, 40> small_bytes_;
    PeerAddress offered_at_;  // in the state `offered`
  };
};
static_assert(sizeof(UnexpectedMessage) <= message_block_size);

// The first unexpected message that a receive with this pattern would get. `probe` waits for one;
// `try_probe` looks at what has arrived, and may return null.
UnexpectedMessage& probe(const Team& team, int source, int tag);
UnexpectedMessage* try_probe(const Team& team, int source, int tag);

}  // namespace weft
