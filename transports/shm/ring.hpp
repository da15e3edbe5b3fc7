#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/runtime/transport.hpp"

namespace weft::shm {

inline constexpr std::size_t line_size = 64;

// A ring carries packets from one process to one other, as records of whole cache lines. A small
// packet takes one line, so that its stamp, header and payload reach the reader in one transfer.
//
// The stamp is stored last and holds the number of the lap, so the reader needs no other sign that
// a record is new. A record that starts before the ring's end may overhang it, and the next one
// then starts the next lap.
struct alignas(line_size) Record {
  static constexpr std::size_t first_bytes = 40;

  std::atomic<std::uint64_t> stamp;
  Header header;
  std::byte payload[first_bytes];  // goes on into the following lines
};
static_assert(sizeof(Record) == line_size);

struct Stamp {
  static constexpr std::uint16_t no_chunk = 0xffff;

  std::uint16_t size;
  std::uint16_t chunk;  // of the writer's pool, if the payload is there and not in the record
  std::uint32_t lap;    // never 0
};

inline std::uint32_t lines_for(std::size_t payload) {
  return static_cast<std::uint32_t>((offsetof(Record, payload) + payload + line_size - 1) /
                                    line_size);
}

// Where the parts of a ring lie in its memory, which starts out zeroed.
class RingView {
 public:
  RingView(std::byte* memory, std::size_t size)
      : records_(reinterpret_cast<Record*>(memory) + control_lines),
        longest_payload_(static_cast<std::uint32_t>(size / 8)),
        lines_(static_cast<std::uint32_t>(size / line_size) - control_lines -
               lines_for(longest_payload_)) {}

  std::size_t longest_payload() const { return longest_payload_; }

 protected:
  // How many lines the reader has finished with, as far as it has said.
  std::atomic<std::uint64_t>& released() const { return records_[-control_lines].stamp; }

  // Moves past a record.
  void step(std::uint32_t lines) {
    if (place_ + lines < lines_) [[likely]] {
      place_ += lines;
      passed_ += lines;
      return;
    }
    passed_ += lines_ - place_;
    place_ = 0;
    lap_ = std::max(lap_ + 1, 1U);
  }

  static constexpr int control_lines = 2;  // processors fetch lines in pairs

  Record* records_;
  std::uint32_t longest_payload_;
  std::uint32_t lines_;
  std::uint32_t place_ = 0;
  std::uint32_t lap_ = 1;
  std::uint64_t passed_ = 0;
};

class RingWriter : public RingView {
 public:
  RingWriter(std::byte* memory, std::size_t size)
      : RingView(memory, size), holds_payload_(size / line_size) {}

  std::uint64_t written() const { return passed_; }

  // Whether the reader is done with the first `lines` lines that were written.
  bool has_released(std::uint64_t lines) {
    return lines <= known_released_ ||
           lines <= (known_released_ = released().load(std::memory_order_acquire));
  }

  // The next record, or null if it has no room for so many lines. The line after it is free too.
  Record* reserve(std::uint32_t lines) {
    const std::uint64_t needed = passed_ + lines + 1;
    if (needed > known_released_ + lines_ && !has_released(needed - lines_)) [[unlikely]]
      return nullptr;
    return records_ + place_;
  }

  void publish(Record& record, std::uint32_t lines, Header header, Count size,
               std::uint16_t chunk = Stamp::no_chunk) {
    const Stamp stamp{static_cast<std::uint16_t>(size), chunk, lap_};
    if (lines > 1) std::fill_n(&holds_payload_[place_ + 1], lines - 1, Mark::payload);
    step(lines);
    // The reader looks at the next line as soon as it sees this record. An old stamp there is
    // harmless, but old payload could pass for a new stamp.
    if (holds_payload_[place_] == Mark::payload) [[unlikely]] {
      holds_payload_[place_] = Mark::stamp;
      records_[place_].stamp.store(0, std::memory_order_relaxed);
    }
    record.header = header;
    record.stamp.store(std::bit_cast<std::uint64_t>(stamp), std::memory_order_release);
    // The reader still caches the lines of the last lap. Taking them back one by one, as they are
    // written, would pace a burst of messages.
    if (passed_ + lines_claimed_ahead < known_released_ + lines_) {
      claim_line(records_ + place_ + lines_claimed_ahead);
    }
  }

 private:
  enum class Mark : std::uint8_t { stamp, payload };

  static constexpr std::uint32_t lines_claimed_ahead = 12;  // within the overhang

  static void claim_line(const Record* line) {
#ifdef __x86_64__
    asm("prefetchw %0" : : "m"(*line));
#else
    __builtin_prefetch(line, 1);
#endif
  }

  std::uint64_t known_released_ = 0;
  std::vector<Mark> holds_payload_;  // what the first word of each line was last used for
};

class RingReader : public RingView {
 public:
  using RingView::RingView;

  std::uint32_t lines() const { return lines_; }
  const Record& record() const { return records_[place_]; }
  Stamp stamp() const {
    return std::bit_cast<Stamp>(record().stamp.load(std::memory_order_acquire));
  }
  bool is_new(Stamp stamp) const { return stamp.lap == lap_; }
  // For a reader that lags behind a burst.
  void read_ahead() const {
    for (int ahead = 1; ahead <= 4; ++ahead) __builtin_prefetch(records_ + place_ + ahead);
  }

  // Moves past the record. Room is given back in batches, and a chunk at once; returns whether any
  // was.
  bool release(Stamp stamp) {
    const bool in_chunk = stamp.chunk != Stamp::no_chunk;
    step(in_chunk ? 1 : lines_for(stamp.size));
    if (!in_chunk && passed_ < next_release_) [[likely]]
      return false;
    released().store(passed_, std::memory_order_release);
    next_release_ = passed_ + lines_ / 4;
    return true;
  }

 private:
  std::uint64_t next_release_ = lines_ / 4;
};

}  // namespace weft::shm
