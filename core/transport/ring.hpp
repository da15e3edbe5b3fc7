#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "core/transport/line_marks.hpp"
#include "core/transport/transport.hpp"
#include "datatypes/short_copy.hpp"

namespace weft {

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
  static constexpr std::uint16_t longest = 0xffff;

  std::uint16_t size;
  std::uint16_t chunk;  // of the writer's pool, if the payload is there and not in the record
  std::uint32_t lap;    // never 0
};
static_assert(std::endian::native == std::endian::little, "stamps and headers are taken as words");

inline std::uint32_t lines_for(std::size_t payload) {
  return static_cast<std::uint32_t>((offsetof(Record, payload) + payload + line_size - 1) /
                                    line_size);
}

// Starts to take a line away from the core that read it last, ahead of a store.
inline void prefetch_line(const void* line) {
#ifdef __x86_64__
  asm("prefetchw %0" : : "m"(*static_cast<const char*>(line)));
#else
  __builtin_prefetch(line, 1);
#endif
}

// Where the parts of a ring lie in its memory, which starts out zeroed.
class RingView {
 public:
  RingView(std::byte* memory, std::size_t size)
      : first_(reinterpret_cast<Record*>(memory) + control_lines),
        longest_payload_(static_cast<std::uint32_t>(size / 8)),
        lines_(static_cast<std::uint32_t>(size / line_size) - control_lines -
               lines_for(longest_payload_)) {}

  std::size_t longest_payload() const { return longest_payload_; }
  std::uint32_t lines() const { return lines_; }

 protected:
  // How many lines the reader has finished with, as far as it has said.
  std::atomic<std::uint64_t>& released() const { return first_[-control_lines].stamp; }

  // Not 0 while the reader may have stopped polling the ring, and has to be told of a record.
  std::atomic<std::uint64_t>& parked() const { return first_[-1].stamp; }

  std::uint32_t place() const { return static_cast<std::uint32_t>(next_ - first_); }
  std::uint64_t passed() const { return earlier_laps_ + place(); }

  // Follows a move of `next_`.
  void wrap_at_end() {
    if (place() < lines_) return;
    earlier_laps_ += lines_;
    next_ = first_;
    stop_ = first_;
    blank_stamp_ = stamp_of_lap(std::max(std::bit_cast<Stamp>(blank_stamp_).lap + 1, 1U));
  }

  static constexpr std::uint64_t stamp_of_lap(std::uint32_t lap) {
    return std::bit_cast<std::uint64_t>(Stamp{0, Stamp::no_chunk, lap});
  }

  // The first half of a Header.
  static std::uint64_t first_word(std::uint8_t kind, std::uint64_t length, std::uint32_t context) {
    return kind | length << 8 | std::uint64_t{context} << 32;
  }

  static constexpr int control_lines = 2;  // processors fetch lines in pairs

  Record* first_;
  Record* next_ = first_;
  // Until here, moving `next_` is all that a record takes.
  Record* stop_ = first_;
  // The stamp of an empty record in this lap; that of any other outside a chunk adds its size.
  std::uint64_t blank_stamp_ = stamp_of_lap(1);
  std::uint64_t earlier_laps_ = 0;
  std::uint32_t longest_payload_;
  std::uint32_t lines_;
};

class RingWriter : public RingView {
 public:
  RingWriter(std::byte* memory, std::size_t size)
      : RingView(memory, size), holds_payload_(size / line_size) {}

  std::uint64_t written() const { return passed(); }

  // Whether the reader is done with the first `lines` lines that were written.
  bool has_released(std::uint64_t lines) {
    return lines <= known_released_ ||
           lines <= (known_released_ = released().load(std::memory_order_acquire));
  }

  // The next record, or null if it has no room for so many lines. The line after it is free too.
  Record* reserve(std::uint32_t lines) { return has_room(lines + 1) ? next_ : nullptr; }

  void publish(Record& record, std::uint32_t lines, Header header, Count size,
               std::uint16_t chunk = Stamp::no_chunk) {
    const Stamp stamp{static_cast<std::uint16_t>(size), chunk,
                      std::bit_cast<Stamp>(blank_stamp_).lap};
    holds_payload_.mark(place() + 1, place() + lines);
    next_ += lines;
    wrap_at_end();
    // The reader looks at the next line as soon as it sees this record. An old stamp there is
    // harmless, but old payload could pass for a new stamp.
    if (holds_payload_.unmark(place())) next_->stamp.store(0, std::memory_order_relaxed);
    seal(record, header, std::bit_cast<std::uint64_t>(stamp));
    if (!has_room(lines_prefetched_ahead + 1)) return;
    for (std::uint32_t line = 0; line < lines && lines <= lines_prefetched_ahead; ++line) {
      prefetch_line(next_ + lines_prefetched_ahead - line);
    }
    if (next_ >= stop_) find_stop();
  }

  // Writes a record of one line, unless that needs the care of `reserve` and `publish`.
  [[gnu::always_inline]] bool try_write(Header header, const std::byte* payload, std::size_t size) {
    Record& record = *next_;
    if (&record >= stop_) [[unlikely]]
      return false;
    ++next_;
    const std::uint64_t stamp = blank_stamp_ + size;
    short_copy(record.payload, payload, size);
    seal(record, header, stamp);
    prefetch_ahead();
    return true;
  }

 private:
  static constexpr std::uint32_t lines_prefetched_ahead = 8;  // within the overhang

  bool has_room(std::uint32_t lines) {
    return passed() + lines <= known_released_ + lines_ || has_released(passed() + lines - lines_);
  }

  // As whole words, since a bit field would be read first, from a line that the reader polls.
  [[gnu::always_inline]] static void seal(Record& record, Header header, std::uint64_t stamp) {
    const std::array words{first_word(header.kind, header.length, header.context),
                           std::bit_cast<std::uint64_t>(std::array{header.source, header.tag})};
    std::memcpy(&record.header, words.data(), sizeof words);
    record.stamp.store(stamp, std::memory_order_release);
  }

  // The reader still caches the lines of the last lap. Taking them back one by one, as they are
  // written, would pace a burst of messages.
  void prefetch_ahead() const { prefetch_line(next_ + lines_prefetched_ahead); }

  // The first record that would end the lap, use up the known room or come before old payload.
  void find_stop() {
    const std::uint64_t room = known_released_ + lines_ - passed() - lines_prefetched_ahead - 1;
    const auto end = static_cast<std::uint32_t>(std::min<std::uint64_t>(place() + room, lines_));
    stop_ = first_ + holds_payload_.first_marked(place() + 1, std::max(end, place() + 1)) - 1;
  }

  std::uint64_t known_released_ = 0;
  LineMarks holds_payload_;  // the lines whose first word was last used for payload
};

class RingReader : public RingView {
 public:
  using RingView::RingView;

  const Record& record() const { return *next_; }
  Stamp stamp() const { return std::bit_cast<Stamp>(next_->stamp.load(std::memory_order_acquire)); }
  bool is_new(Stamp stamp) const { return stamp.lap == std::bit_cast<Stamp>(blank_stamp_).lap; }
  // The size of the next record's payload if it has come and is in the ring. Otherwise a number
  // above `Stamp::longest`.
  std::uint64_t size_shown() const {
    return next_->stamp.load(std::memory_order_acquire) - blank_stamp_;
  }

  // These move past a record. Room is given back in batches, and a chunk at once; they return
  // whether any was.
  bool release(Stamp stamp) {
    if (stamp.chunk == Stamp::no_chunk) return release_lines(lines_for(stamp.size));
    ++next_;
    return release_all();
  }
  bool release_lines(std::uint32_t lines) {
    next_ += lines;
    return next_ >= stop_ && release_all();
  }

  [[gnu::noinline]] bool release_all() {
    wrap_at_end();
    released().store(passed(), std::memory_order_release);
    stop_ = first_ + std::min(place() + lines_ / 4, lines_);
    return true;
  }
};

}  // namespace weft
