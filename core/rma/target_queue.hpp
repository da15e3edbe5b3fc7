#pragma once

#include <chrono>

#include "core/rma/batch.hpp"
#include "core/rma/regions.hpp"

namespace weft::rma {

// An origin's batches for one target. The newest is held, so that more commands can join it, until
// the next turn of progress at the latest. The others end in the order in which they were posted.
//
// A batch for a neighbour is only offered. A neighbour that is in MPI carries it out sooner than a
// system call would. If it does not take the offer at once, the origin revokes it and has the
// kernel copy.
class TargetQueue final : private Task {
 public:
  // What the queues of a window share. Its lists let a call for all ranks pass over those that it
  // has no business with.
  struct Shared;

  TargetQueue(Shared& shared, int rank, const Target& target);
  ~TargetQueue() = default;

  int rank() const { return rank_; }
  // The most bytes for one command. It is `plain` if it puts or gets one run on both sides.
  Count piece_size(bool plain, bool has_operand) const;
  // Completes the order's command. Only `pace` and `stop_copying` wait.
  void add(Order order);
  // With `confirm`, the ledger then holds a reply for everything that has been added.
  void post(bool confirm);
  // Bounds what is under way.
  void pace();

  bool is_idle() const { return !held_ && posted_.empty(); }
  bool has_posted() const { return !posted_.empty(); }
  // Whether the origin itself has yet to load or store for some command.
  bool has_work_here() const { return fetches_ > 0 || offered_ + own_ > 0; }
  bool is_unconfirmed() const { return unconfirmed_hook.is_linked(); }
  void count_as_confirmed() {
    unconfirmed_hook.unlink();
    unconfirmed_weight_ = 0;
  }

  // For a neighbour.

  bool copies() const { return neighbour_ != nullptr; }
  // Whether an offer would be in vain.
  bool is_away() const;
  // Both give up the kernel's copies if it refuses, and then return false or null.
  bool copy(bool outward, std::byte* here, Stride there);
  const Regions* regions();

  SelfUnlinkingHook held_hook;
  SelfUnlinkingHook unconfirmed_hook;  // accesses have been sent since the last that has a reply

 private:
  enum class Way : std::uint8_t { sent, offered, own };

  struct Posted;
  struct Counter;

  void run() override;
  Way choose_way(const Batch& batch) const;
  void send(Posted& posted);
  Counter& counter() const;
  void close_offers();
  void revoke_offers();
  void end_batches();
  bool carry_out(Posted& posted);
  void stop_copying();

  Shared& shared_;
  int rank_;
  Control* control_;
  Neighbour* neighbour_;
  NeighbourRegions regions_;
  bool tagged_;  // a provider matches its messages

  std::unique_ptr<Posted> held_;
  bool held_notice_ = false;
  Ledger::OfTarget& posted_;
  int replies_ = 0;  // numbers their tags
  Count unconfirmed_weight_ = 0;
  int fetches_ = 0;  // batches that fetch, with the held one
  int offered_ = 0;  // of the posted batches
  int own_ = 0;
  std::optional<std::chrono::steady_clock::time_point> deadline_;  // of the offers
};

struct TargetQueue::Posted final : Batch {
  using Batch::Batch;

  Way way = Way::sent;
  Count weight = 0;
};

// The origin's side of a counter of its Tickets, which serves one target at a time.
struct TargetQueue::Counter {
  const TargetQueue* user = nullptr;
  Tickets::Ticket next = 0;
};

struct TargetQueue::Shared {
  Shared(Origin& owner, Tickets& own_tickets);

  Origin& origin;
  Tickets& tickets;
  std::array<Counter, Tickets::counters> counters;
  Ledger ledger{};
  Count weight = 0;  // of the posted batches
  List<TargetQueue, SelfUnlinkingHook, &TargetQueue::held_hook> holding{};
  List<TargetQueue, SelfUnlinkingHook, &TargetQueue::unconfirmed_hook> unconfirmed{};
};

}  // namespace weft::rma
