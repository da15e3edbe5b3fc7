#pragma once

#include "core/base/relax_cpu.hpp"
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
    const Stamp stamp = ring_.stamp();
    if (!ring_.is_new(stamp)) return false;
    read(sink, stamp, look);
    return true;
  }

  Packet peek(int turns) override {
    Stamp stamp = ring_.stamp();
    for (; !ring_.is_new(stamp); stamp = ring_.stamp()) {
      if (--turns <= 0) return {};
      relax_cpu();
    }
    const Record& record = ring_.record();
    if (stamp.chunk != Stamp::no_chunk || stamp.size != record.header.length) return {};
    return {&record.header, record.payload};
  }

  void pass() override {
    if (ring_.release(ring_.stamp())) [[unlikely]]
      tell_of_room();
  }

 private:
  // A quick look leaves a ring after this much, so that one busy writer delays nothing else.
  static constexpr std::size_t bytes_in_quick_look = 128 << 10;

  Inlet(Station& station, Mapping memory, Member writer, PeerId peer)
      : ring_(memory.data(), station.segment().ring_size()),
        peer_(peer),
        writer_(writer),
        station_(station),
        memory_(std::move(memory)) {}

  // Even a thorough look ends after one lap, which holds all that had arrived when it began.
  [[gnu::always_inline]] void read(Sink& sink, Stamp stamp, Look look) {
    std::size_t bytes = 0;
    for (std::uint32_t records = ring_.lines(); records > 0; --records) {
      const Record& record = ring_.record();
      const std::byte* payload =
          stamp.chunk == Stamp::no_chunk ? record.payload : chunk_of(stamp.chunk);
      const bool go_on = sink.deliver(peer_, record.header, {payload, stamp.size});
      if (ring_.release(stamp)) tell_of_room();
      bytes += stamp.size;
      if (!go_on || (bytes >= bytes_in_quick_look && look == Look::quick)) return;
      stamp = ring_.stamp();
      if (!ring_.is_new(stamp)) return;
      ring_.read_ahead();
    }
  }

  const std::byte* chunk_of(std::uint16_t chunk) {
    if (pool_.data() == nullptr) pool_ = station_.segment().map_pool(writer_);
    return pool_.data() + chunk * chunk_size;
  }

  [[gnu::noinline]] void tell_of_room() const {
    Mailbox& writer = station_.segment().mailbox(writer_);
    if (writer.state.load(std::memory_order_relaxed) == Mailbox::State::asleep_wanting_room) {
      station_.wake(writer);
    }
  }

  RingReader ring_;
  PeerId peer_;
  Member writer_;
  Station& station_;
  Mapping memory_;
  Mapping pool_;
};

}  // namespace weft::shm
