#pragma once

#include <atomic>
#include <cstdint>
#include <span>

#include "core/runtime/local_socket.hpp"
#include "core/runtime/shared_memory.hpp"
#include "core/transport/ring_ends.hpp"
#include "transports/shm/cpu_balancer.hpp"
#include "transports/shm/process_memory.hpp"

namespace weft::shm {

// A process's place among those that share a segment.
using Member = std::uint32_t;

inline constexpr std::size_t chunk_size = 32 << 10;

// Long buffers start at a page or just past it. A copy is slow if its target lies just past its
// source within their pages, so chunks start halfway through one.
inline constexpr std::size_t first_chunk = 2048;

inline std::byte* chunk_in(const Mapping& pool, std::uint16_t chunk) {
  return pool.data() + first_chunk + chunk * chunk_size;
}

// What others need to get a member's attention. It is seldom written, so it stays in their caches.
struct alignas(128) Mailbox {
  std::atomic<Sleep> state;
  std::atomic<LocalAddress> doorbell;  // set before the first sleep
  ProcessCard process;                 // set before the first packet
  // Some bit of `newcomers` has been set. Senders read `state` for each packet, so this is apart.
  alignas(64) std::atomic<std::uint32_t> knocked;
  alignas(64) Presence presence;
};

// The layout of the memory that the members share: all the mailboxes and seats, then for each
// member its pool of chunks, its rings to the others and its area. Only the first part is mapped
// from the start, and only pages that are used take memory.
class Segment {
 public:
  static std::size_t size_for(std::size_t members);
  Segment(Descriptor memory, std::size_t members);

  Mailbox& mailbox(Member member) const {
    return *reinterpret_cast<Mailbox*>(mailboxes_.data() + member * sizes_.mailbox);
  }
  // A bit for each member that has begun to write to this one and is not yet being polled.
  std::span<std::atomic<std::uint64_t>> newcomers(Member member) const;
  std::span<CpuBalancer::Seat> seats() const;

  std::size_t ring_size() const { return sizes_.ring; }
  std::size_t chunks_in_pool() const { return chunks; }
  Mapping map_ring(Member from, Member to) const;
  Mapping map_pool(Member owner) const;
  // For other uses than messages.
  static constexpr std::size_t area_size = 1 << 20;
  Mapping map_area(Member owner) const;

 private:
  static constexpr std::size_t chunks = 64;

  struct Sizes {
    explicit Sizes(std::size_t count);
    std::size_t members;
    std::size_t words;  // of `newcomers`
    std::size_t mailbox;
    std::size_t mailboxes;  // with the seats
    std::size_t ring;
    std::size_t pool;
    std::size_t region;
  };

  Descriptor memory_;
  Sizes sizes_;
  Mapping mailboxes_;
};

}  // namespace weft::shm
