#pragma once

#include "transports/shm/shm_context.hpp"

namespace weft::shm {

// Reads the ring from one writer.
class ShmReceiver final : public RingReceiver {
 public:
  ShmReceiver(ShmContext& shm, Member writer, PeerId peer)
      : ShmReceiver(shm, shm.segment().map_ring(writer, shm.self()), writer, peer) {}

  PeerId peer() const { return peer_; }
  bool has_arrival() const { return is_new(stamp()); }

  // Returns whether anything had arrived.
  [[gnu::always_inline]] bool poll(Sink& sink, PollDepth depth) {
    if (!has_arrival()) return false;
    read(sink, depth);
    return true;
  }

  // Is called now and then, and returns whether the ring need not be polled until its writer
  // knocks. It takes two calls with no record between them: the writer reads the flag with no
  // fence, and may have missed it while it wrote one.
  bool park_if_idle() {
    const bool idle = std::exchange(passed_at_last_call_, passed()) == passed() && !has_arrival();
    if (!idle && parked().load(std::memory_order_relaxed) == 0) return false;
    return parked().exchange(idle ? 1 : 0) != 0 && idle;
  }
  bool is_polled = false;

 private:
  // A quick look leaves a ring after this much, so that one busy writer delays nothing else.
  static constexpr std::size_t bytes_in_quick_look = 128 << 10;

  ShmReceiver(ShmContext& shm, Mapping memory, Member writer, PeerId peer)
      : RingReceiver(memory.data(), shm.segment().ring_size()),
        peer_(peer),
        writer_(writer),
        shm_(shm),
        memory_(std::move(memory)) {}

  // Even a thorough look ends after one lap, which holds all that had arrived when it began.
  [[gnu::always_inline]] void read(Sink& sink, PollDepth depth) {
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
      if (!go_on || (bytes >= bytes_in_quick_look && depth == PollDepth::quick)) return;
    }
  }

  const std::byte* chunk_of(std::uint16_t chunk) override {
    if (pool_.data() == nullptr) pool_ = shm_.segment().map_pool(writer_);
    return chunk_in(pool_, chunk);
  }

  [[gnu::noinline]] void tell_of_room() override {
    Mailbox& writer = shm_.segment().mailbox(writer_);
    if (writer.state.load(std::memory_order_relaxed) == Sleep::asleep_wanting_room) {
      shm_.wake(writer);
    }
  }

  PeerId peer_;
  Member writer_;
  ShmContext& shm_;
  Mapping memory_;
  Mapping pool_;
  std::uint64_t passed_at_last_call_ = 0;
};

}  // namespace weft::shm
