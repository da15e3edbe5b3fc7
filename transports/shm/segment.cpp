#include "transports/shm/segment.hpp"

namespace weft::shm {

// An all-to-all uses a ring for each pair, so rings shrink as the host fills. A pool is larger than
// a core's own cache, so that a chunk has left the reader's by the time it is written again.
Segment::Sizes::Sizes(std::size_t count)
    : members(count),
      words((members + 63) / 64),
      mailbox(sizeof(Mailbox) * (2 + words * sizeof(std::uint64_t) / sizeof(Mailbox))),
      mailboxes(round_up_to_pages(members * (mailbox + sizeof(CpuBalancer::Seat)))),
      ring(round_up_to_pages(members <= 16 ? 64 << 10 : (members <= 64 ? 32 << 10 : 16 << 10))),
      pool(round_up_to_pages(first_chunk + chunks * chunk_size)),
      region(pool + members * ring + area_size) {}

std::size_t Segment::size_for(std::size_t members) {
  const Sizes sizes(members);
  return sizes.mailboxes + members * sizes.region;
}

Segment::Segment(Descriptor memory, std::size_t members)
    : memory_(std::move(memory)), sizes_(members), mailboxes_(memory_, 0, sizes_.mailboxes) {}

std::span<std::atomic<std::uint64_t>> Segment::newcomers(Member member) const {
  return {reinterpret_cast<std::atomic<std::uint64_t>*>(&mailbox(member) + 1), sizes_.words};
}

std::span<CpuBalancer::Seat> Segment::seats() const {
  return {reinterpret_cast<CpuBalancer::Seat*>(mailboxes_.data() + sizes_.members * sizes_.mailbox),
          sizes_.members};
}

Mapping Segment::map_ring(Member from, Member to) const {
  return {memory_, sizes_.mailboxes + from * sizes_.region + sizes_.pool + to * sizes_.ring,
          sizes_.ring};
}

Mapping Segment::map_pool(Member owner) const {
  return {memory_, sizes_.mailboxes + owner * sizes_.region, sizes_.pool};
}

Mapping Segment::map_area(Member owner) const {
  return {memory_, sizes_.mailboxes + (owner + 1) * sizes_.region - area_size, area_size};
}

}  // namespace weft::shm
