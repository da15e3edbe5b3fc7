#pragma once

#include <boost/intrusive/list.hpp>
#include <chrono>
#include <memory>
#include <optional>

#include "core/base/pool.hpp"
#include "core/p2p/match/receive_target.hpp"
#include "core/p2p/protocol/observation.hpp"
#include "core/p2p/protocol/packet/packets.hpp"
#include "core/p2p/protocol/packet/single_copy_choice.hpp"
#include "core/p2p/request/packed_copy.hpp"
#include "core/p2p/request/task.hpp"
#include "core/transport/copier.hpp"
#include "core/transport/ring_ends.hpp"

namespace weft {

class Send;

using Clock = std::chrono::steady_clock;

// How long a receiver makes no use of a starving sender's messages before it takes more of them.
inline constexpr std::chrono::milliseconds patience_while_blocked{10};
inline constexpr std::chrono::seconds patience_while_polling{1};

template <class T, class Hook, Hook T::*hook>
using List = boost::intrusive::list<T, boost::intrusive::member_hook<T, Hook, hook>,
                                    boost::intrusive::constant_time_size<false>>;

// Packets that wait for room in a link.
struct PendingSend : Pooled<128> {
  PendingSend(Header first, const Data& bytes, Count sent, Send* lender)
      : header(first), data(bytes), offset(sent), send(lender) {}

  Header header;
  Data data;
  Count offset;
  Send* send;  // whose buffer `data` is; null once the parcel has bytes of its own
  Control control;
  PackedCopy copy;
  ListHook hook;
};
static_assert(sizeof(PendingSend) <= 128);
using PendingSends = List<PendingSend, ListHook, &PendingSend::hook>;

// The part of an unexpected message that waits for credit.
struct CreditWaiter {
  SelfUnlinkingHook starved_hook;
};

// What this process knows about its traffic with one peer.
struct Endpoint {
  explicit Endpoint(PeerId to) : peer(to) {}

  // Whether an eager message may go to the link now. There is no credit without a working link, so
  // one test covers both.
  bool may_send(Count length) const { return credit >= charge_for(length) && queue.empty(); }
  void note_sent(Count length) {
    credit -= charge_for(length);
    sent.add(length);
  }

  Copier& copier_for(Count message) { return message <= longest_cached ? copier : huge_copier; }

  // Sending.
  Link* link = nullptr;
  RingSender* ring_sender = nullptr;
  Count credit = 0;
  Tally sent;
  PendingSends queue;    // envelopes and control packets, in order
  PendingSends streams;  // the bytes of accepted offers, in the order accepted
  bool holds_bursts = false;
  int borrowed = 0;  // parcels in `queue` that use a sender's buffer
  int stalls = 0;    // attempts in a row that moved nothing
  SelfUnlinkingHook backlog_hook;

  // Receiving.
  RingReceiver* ring_receiver = nullptr;
  Tally* tapped = nullptr;  // counts what the tap's transport has received
  // `Engine::taps` when the message at the head of the ring was first left there.
  std::optional<std::uint32_t> postponed_at;
  Count owed = 0;  // credit that is yet to be returned
  ReceiveTarget* arriving = nullptr;
  Index next_number = 0;  // of the `numbered` message that comes next
  List<ReceiveTarget, ListHook, &ReceiveTarget::inflow_hook> accepted;
  Count allowance = first_allowance;
  List<CreditWaiter, SelfUnlinkingHook, &CreditWaiter::starved_hook> starved;
  Clock::time_point starved_since;
  Count owed_since = 0;  // `owed` at that time; a change shows that messages are being received
  SelfUnlinkingHook starving_hook;
  Copier copier;
  Copier huge_copier = Copier::past_caches();
  std::unique_ptr<SingleCopyChoice> direct_choice;

  PeerId peer;
  Traffic* route = nullptr;  // of the link's transport; `sent` joins it when the channel is renewed
  std::unique_ptr<Error> loss;  // why the peer can no longer be reached
  bool left = false;            // the loss is an orderly parting
};

}  // namespace weft
