#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "datatypes/count.hpp"

// What lies in the shared memory of a team, and where. All of it is zero at first.
namespace weft::coll::shm {

inline constexpr Count line_size = 64;
inline constexpr int most_ranks = 512;
// Up to here, reading every rank's flag costs less than a tree does.
inline constexpr int most_flat_ranks = 8;
inline constexpr Count most_flat_bytes = 256;

// All ranks take the same steps, and number them alike.
using Step = std::uint64_t;

// Only its rank writes a flag, but for the lowest bit.
struct alignas(32) Flag {
  // Twice the number of steps taken, plus one if some rank wants to be told of the next.
  std::atomic<std::uint32_t> word;
  // What the rank brings to a flat round, by the round's parity.
  std::array<std::atomic<std::uint16_t>, 2> labels;
  std::array<std::atomic<std::uint64_t>, 2> short_operands;
};

// Whom a rank has asked for a message, and with which tag.
struct alignas(8) Ask {
  int rank_plus_one;
  int tag;
};

// What a rank, or a node of a tree, passes upwards. A longer operand is in its stage.
struct alignas(line_size) Cell {
  static constexpr Count room = 48;

  std::atomic<Step> release;  // at the root
  std::uint64_t signature;
  std::array<std::byte, room> operand;
};

// Counts the children that have come to a node.
struct alignas(line_size) Counter {
  std::atomic<std::uint32_t> arrivals;
};

// An entry of the ring of broadcasts. Longer data is in the ring's buffer, or is yet to come.
struct alignas(line_size) Notice {
  static constexpr Count room = 32;
  static constexpr Count slots = 256;
  // Each slot has so much of the buffer, and longer data takes several slots.
  static constexpr Count slot_bytes = 1024;
  static constexpr Count most_buffered = slots * slot_bytes / 4;

  std::atomic<std::uint64_t> number;  // of the slot, counted from 1 over all laps
  Count bytes;
  Step passed_by_all;
  int root;
  int tag;
  alignas(room) std::array<std::byte, room> data;
};

// A rank's place in the hardware: its package, NUMA node and L3 cache.
using Place = std::array<int, 3>;
inline constexpr std::size_t numa_level = 1;

// The counters and cells for one walk up a tree, as offsets.
struct Generation {
  Count counters;
  Count cells;
};

class Layout {
 public:
  // So many reductions to a root may be under way.
  static constexpr int reduce_generations = 32;
  static constexpr Count window_bytes = 256 << 10;
  static constexpr Count shortest_stage = 2 << 10;
  static Count longest_stage(int ranks);

  // With stages of no bytes there are only the flags, which serve flat rounds.
  Layout(int ranks, Count stage_bytes, bool oversubscribed);

  int ranks() const { return ranks_; }
  bool staged() const { return stage_bytes_ > 0; }
  Count stage_bytes() const { return stage_bytes_; }
  bool oversubscribed() const { return oversubscribed_; }
  int most_nodes() const { return ranks_ / 2; }
  int most_relays() const;
  Count size() const { return size_; }

  Count flag(int rank) const { return rank * flag_stride_; }
  Count ask(int rank) const { return asks_ + rank * Count{sizeof(Ask)}; }
  Count flat_operand(int rank, int parity) const {
    return flat_operands_ + (2 * rank + parity) * most_flat_bytes;
  }

  Count place(int rank) const { return places_ + rank * Count{sizeof(Place)}; }
  // It has one cell, for its release.
  Generation barrier() const { return generation(0); }
  Generation meeting(int parity) const { return generation(1 + parity); }
  Generation reduction(std::uint64_t number) const {
    return generation(3 + static_cast<int>(number % reduce_generations));
  }
  Count notice(Count slot) const { return notices_ + slot * line_size; }
  Count notice_buffer(Count slot) const { return notice_buffer_ + slot * Notice::slot_bytes; }

  // These three have two sides. While one is written, the other is read.
  Count stage(int cell, int parity) const { return stages_ + (2 * cell + parity) * stage_bytes_; }
  Count window(int parity) const { return windows_ + parity * window_bytes; }
  Count relay(int number, int parity) const { return window(2 * (1 + number) + parity); }

 private:
  Generation generation(int number) const {
    const Count counters = generations_ + number * generation_bytes_;
    return {counters, counters + most_nodes() * line_size};
  }

  int ranks_;
  bool oversubscribed_;
  Count stage_bytes_;
  Count flag_stride_;
  Count asks_;
  Count flat_operands_;
  Count places_ = 0;
  Count generations_ = 0;
  Count generation_bytes_ = 0;
  Count notices_ = 0;
  Count notice_buffer_ = 0;
  Count windows_ = 0;
  Count stages_ = 0;
  Count size_ = 0;
};

// Is told of each access to the shared memory, in tests that count cache lines.
class Observer {
 public:
  enum class Access : bool { read, write };
  virtual void note(Count offset, Count bytes, Access access) = 0;

 protected:
  ~Observer() = default;
};

// The shared memory as one rank sees it.
struct Region {
  template <class T = std::byte>
  const T* read(Count offset, Count bytes = sizeof(T)) const {
    return access<T>(offset, bytes, Observer::Access::read);
  }
  template <class T = std::byte>
  T* write(Count offset, Count bytes = sizeof(T)) const {
    return access<T>(offset, bytes, Observer::Access::write);
  }
  // For polling, which moves the line only once it has changed. A `read` follows.
  template <class T>
  const T& watch(Count offset) const {
    return *reinterpret_cast<const T*>(base + offset);
  }

  template <class T>
  T* access(Count offset, Count bytes, Observer::Access kind) const {
    if (observer != nullptr) [[unlikely]]
      observer->note(offset, bytes, kind);
    return reinterpret_cast<T*>(base + offset);
  }

  std::byte* base = nullptr;
  Observer* observer = nullptr;
};

}  // namespace weft::coll::shm
