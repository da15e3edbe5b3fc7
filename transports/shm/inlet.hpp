#pragma once

#include "transports/shm/station.hpp"

namespace weft::shm {

// Reads the ring from one writer.
class Inlet {
 public:
  Inlet(const Station& station, Member writer, PeerId peer)
      : Inlet(station.segment().map_ring(writer, station.self()), station.segment().ring_size(),
              writer, peer) {}

  // Returns whether anything had arrived.
  bool poll(Station& station, Sink& sink, Look look) {
    const Stamp stamp = ring_.stamp();
    if (!ring_.is_new(stamp)) return false;
    read(station, sink, stamp, look);
    return true;
  }

 private:
  // A quick look leaves a ring after this much, so that one busy writer delays nothing else.
  static constexpr std::size_t bytes_in_quick_look = 128 << 10;

  Inlet(Mapping memory, std::size_t size, Member writer, PeerId peer)
      : ring_(memory.data(), size), peer_(peer), writer_(writer), memory_(std::move(memory)) {}

  // Even a thorough look ends after one lap, which holds all that had arrived when it began.
  [[gnu::always_inline]] void read(Station& station, Sink& sink, Stamp stamp, Look look) {
    std::size_t bytes = 0;
    for (std::uint32_t records = ring_.lines(); records > 0; --records) {
      const Record& record = ring_.record();
      const std::byte* payload =
          stamp.chunk == Stamp::no_chunk ? record.payload : chunk_of(station, stamp.chunk);
      const bool go_on = sink.deliver(peer_, record.header, {payload, stamp.size});
      if (ring_.release(stamp)) tell_of_room(station);
      bytes += stamp.size;
      if (!go_on || (bytes >= bytes_in_quick_look && look == Look::quick)) return;
      stamp = ring_.stamp();
      if (!ring_.is_new(stamp)) return;
      ring_.read_ahead();
    }
  }

  const std::byte* chunk_of(const Station& station, std::uint16_t chunk) {
    if (pool_.data() == nullptr) pool_ = station.segment().map_pool(writer_);
    return pool_.data() + chunk * chunk_size;
  }

  void tell_of_room(Station& station) const {
    Mailbox& writer = station.segment().mailbox(writer_);
    if (writer.state.load(std::memory_order_relaxed) == Mailbox::State::asleep_wanting_room) {
      station.wake(writer);
    }
  }

  RingReader ring_;
  PeerId peer_;
  Member writer_;
  Mapping memory_;
  Mapping pool_;
};

}  // namespace weft::shm
