#pragma once

#include "core/transport/ring.hpp"
#include "datatypes/long_copy.hpp"

// A transport whose links are rings lends their ends to the engine, which then moves a short
// message with no call at all.
namespace weft {

enum class Sleep : std::uint32_t { awake, asleep, asleep_wanting_room };

// The writing end. Its packets and those of the transport's `Link` keep one order.
class RingSender : public RingWriter {
 public:
  static constexpr Count longest = Record::first_bytes;

  // Returns false if the packet is left to the link, or if the reader has gone.
  [[gnu::always_inline]] bool send_short(Header header, const std::byte* bytes, Count size) {
    return try_write(header, bytes, static_cast<std::size_t>(size)) && announce();
  }

 protected:
  RingSender(std::byte* memory, std::size_t size, const std::atomic<Sleep>& reader)
      : RingWriter(memory, size), reader_(reader) {}
  ~RingSender() = default;

  bool announce() {
    std::atomic_signal_fence(std::memory_order_seq_cst);  // The record is stored first.
    const auto sleep = static_cast<std::uint32_t>(reader_.load(std::memory_order_relaxed));
    if ((sleep | parked().load(std::memory_order_relaxed)) == 0) [[likely]]
      return true;
    return rouse_reader();
  }
  // Returns false if it has gone and left the last packet unread.
  virtual bool rouse_reader() = 0;

 private:
  const std::atomic<Sleep>& reader_;
};

// The reading end. What the engine does not take is left to `Transport::poll`.
class RingReceiver : public RingReader {
 public:
  // Whether the next record, whose payload has this size, is of this kind and context, and has all
  // of the length in its header.
  bool shows(std::uint8_t kind, std::uint32_t context, std::uint64_t size) const {
    if (size > Stamp::longest) return false;
    std::uint64_t word = 0;
    std::memcpy(&word, &record().header, sizeof word);
    return word == first_word(kind, size, context);
  }

  // Copies the payload that a record holds, and moves past it.
  [[gnu::always_inline]] void take(std::byte* to, std::size_t size) {
    std::uint32_t lines = 1;
    if (size <= Record::first_bytes) [[likely]] {
      short_copy(to, record().payload, size);
    } else {
      std::memcpy(to, record().payload, size);
      lines = lines_for(size);
    }
    if (release_lines(lines)) [[unlikely]]
      tell_of_room();
  }

  // The same for a record whose payload is in a chunk.
  [[gnu::noinline]] void take_chunk(std::byte* to, Stamp next) {
    long_copy(to, chunk_of(next.chunk), next.size, Stores::vector);
    if (release(next)) tell_of_room();
  }

 protected:
  using RingReader::RingReader;
  ~RingReceiver() = default;

  virtual const std::byte* chunk_of(std::uint16_t chunk) = 0;
  virtual void tell_of_room() = 0;
};

}  // namespace weft
