#pragma once

#include "transports/shm/station.hpp"

namespace weft::shm {

// Reads the ring from one writer.
class Inlet final : public Tap {
 public:
  Inlet(Station& station, Member writer, PeerId peer)
      : Inlet(station, station.segment().map_ring(writer, station.self()), writer, peer) {}

  PeerId peer() const { return peer_; }

  // Returns whether anything had arrived.
  [[gnu::always_inline]] bool poll(Sink& sink, Look look) {
    if (!is_new(stamp())) return false;
    read(sink, look);
    return true;
  }

 private:
  // A quick look leaves a ring after this much, so that one busy writer delays nothing else.
  static constexpr std::size_t bytes_in_quick_look = 128 << 10;

  Inlet(Station& station, Mapping memory, Member writer, PeerId peer)
      : Tap(memory.data(), station.segment().ring_size()),
        peer_(peer),
        writer_(writer),
        station_(station),
        memory_(std::move(memory)) {}

  // Even a thorough look ends after one lap, which holds all that had arrived when it began.
  [[gnu::always_inline]] void read(Sink& sink, Look look) {
    std::size_t bytes = 0;
    for (std::uint32_t records = lines(); records > 0; --records) {
      if (size_shown() <= Stamp::longest && !sink.drain(peer_, *this)) return;
      const Stamp next = stamp();
      if (!is_new(next)) return;
      const std::byte* payload =
          next.chunk == Stamp::no_chunk ? record().payload : chunk_of(next.chunk);
      const bool go_on = sink.deliver(peer_, record().header, {payload, next.size});
      if (release(next)) tell_of_room();
      bytes += next.size;
      if (!go_on || (bytes >= bytes_in_quick_look && look == Look::quick)) return;
    }
  }

  const std::byte* chunk_of(std::uint16_t chunk) override {
    if (pool_.data() == nullptr) pool_ = station_.segment().map_pool(writer_);
    return chunk_in(pool_, chunk);
  }

  [[gnu::noinline]] void tell_of_room() override {
    Mailbox& writer = station_.segment().mailbox(writer_);
    if (writer.state.load(std::memory_order_relaxed) == Sleep::asleep_wanting_room) {
      station_.wake(writer);
    }
  }

  PeerId peer_;
  Member writer_;
  Station& station_;
  Mapping memory_;
  Mapping pool_;
};

}  // namespace weft::shm
