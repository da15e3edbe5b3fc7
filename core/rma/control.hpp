#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>

#include "core/rma/latches.hpp"
#include "core/transport/remote_memory.hpp"

namespace weft::rma {

// Lets an origin offer batches to neighbours, and take them back from one that is not in MPI. Each
// offer has the next ticket of one of these counters, which holds the first that is still open. An
// origin touches it only to revoke, so it stays in the target's cache.
//
// A revoked offer can arrive after the window is freed, so the counters of a slot never go back.
class alignas(64) Tickets {
 public:
  using Ticket = std::uint32_t;
  static constexpr int counters = 16;

  static int counter_for(int target) { return target % counters; }
  Ticket first_open(int counter) const { return open_[counter]; }
  // For the target. Returns whether to carry out the batch.
  bool take(int counter, Ticket ticket) {
    return open_[counter].compare_exchange_strong(ticket, ticket + 1);
  }
  // Closes the tickets before `next`, and returns how many were open.
  int revoke(int counter, Ticket next) {
    return static_cast<int>(next - open_[counter].exchange(next));
  }

 private:
  std::array<std::atomic<Ticket>, counters> open_;
};

// Where neighbours can read what has been attached and detached. The latch guards it.
struct PublishedRegions {
  std::atomic<std::uint64_t> version;  // changes with the rest
  std::uint64_t generation;            // changes when the log is started afresh
  const void* log;
  std::size_t length;
};

// What those who share memory with a target use to agree with it and with each other. It starts
// out as zeroed memory.
struct Control {
  Latch latch;
  EpochLock epoch;
  PublishedRegions regions;
  // Revoked offers that the target has yet to see. While there are any, it is taken to be away.
  std::atomic<std::int32_t> unseen_offers;
  Tickets tickets;  // of its own offers
};

// Owns a Control: in this process's shared area, where it takes no system call to make, or else in
// private memory.
class ControlSlot {
 public:
  static constexpr std::int32_t unshared = 0;

  // `self` is null if this process has no neighbours.
  explicit ControlSlot(Neighbour* self);
  ControlSlot(const ControlSlot&) = delete;
  ControlSlot& operator=(const ControlSlot&) = delete;
  ~ControlSlot();

  Control& get() const { return *control_; }
  std::int32_t index() const { return index_; }
  // Another process's. Null if it cannot be mapped.
  static Control* find(Neighbour* owner, std::int32_t index);

 private:
  std::span<std::byte> area_;
  std::int32_t index_ = unshared;
  std::unique_ptr<Control> private_;
  Control* control_;
};

}  // namespace weft::rma
