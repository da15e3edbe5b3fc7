#include <catch2/catch.hpp>
#include <set>
#include <vector>

#include "datatypes/constructors.hpp"
#include "transports/shm/ring_link.hpp"

namespace weft::shm {
namespace {

// One reader of member 0, which takes nothing until it is told to.
struct Reader {
  Reader(ShmContext& writer, Member self)
      : link(writer, self),
        memory(writer.segment().map_ring(0, self)),
        ring(memory.data(), writer.segment().ring_size()) {}

  // Sends messages of this length until the link refuses. Returns the bytes that it took.
  Count fill(Count length) {
    const std::vector<std::byte> message(length);
    Count total = 0;
    for (Count sent = 0; sent != Link::refused;) {
      total += sent;
      sent = link.send({}, raw_bytes(message.data(), length), total % length, SendFlags::now);
    }
    return total;
  }

  std::set<int> take_chunks() {
    std::set<int> chunks;
    for (Stamp next = ring.stamp(); ring.is_new(next); next = ring.stamp()) {
      chunks.insert(next.chunk);
      ring.release(next);
    }
    return chunks;
  }

  RingLink link;
  Mapping memory;
  RingReader ring;
};

ShmContext writer_among(std::size_t members, Reuse reuse) {
  ShmContext shm(Segment(make_shared_memory("pool test", Segment::size_for(members)), members), 0);
  shm.traits.oversubscribed = reuse == Reuse::sparing;
  return shm;
}

TEST_CASE("a reader can hold half the pool, but 128 KiB of a stream if ranks share cores",
          "[pool]") {
  const auto [reuse, length, held] = GENERATE(table<Reuse, Count, Count>({
      {Reuse::in_turn, 64 << 10, 1 << 20},
      {Reuse::sparing, 4 << 20, 128 << 10},
      {Reuse::in_turn, 16 << 10, 32 * (16 << 10)},
      {Reuse::sparing, 16 << 10, 32 * (16 << 10)},
      {Reuse::sparing, 64 << 10, 1 << 20},
  }));
  ShmContext writer = writer_among(2, reuse);
  Reader reader(writer, 1);
  // The next case has the later turns of a stream.
  const int turns = length > 64 << 10 ? 2 : 3;
  for (int turn = 0; turn < turns; ++turn) {
    CHECK(reader.fill(length) == held);
    reader.take_chunks();
  }
}

TEST_CASE("where ranks share cores, a stream gets 256 KiB while it is the only one", "[pool]") {
  ShmContext writer = writer_among(3, Reuse::sparing);
  Reader first(writer, 1);
  Reader second(writer, 2);
  for (const Count held : {128 << 10, 128 << 10, 256 << 10, 256 << 10}) {
    CHECK(first.fill(4 << 20) == held);
    first.take_chunks();
  }
  second.fill(4 << 20);
  CHECK(first.fill(4 << 20) == 128 << 10);
}

TEST_CASE("a stream keeps to 512 KiB while it uses string moves, and else to 1 MiB", "[pool]") {
  ShmContext writer = writer_among(2, Reuse::in_turn);
  Reader reader(writer, 1);
  const Count held = reader.fill(4 << 20);
  // The stores are chosen within the first ten pieces.
  CHECK(held == (reader.link.local_copies()->into_chunks.chosen() == Stores::library ? 512 << 10
                                                                                     : 1 << 20));
}

TEST_CASE("a short message with gaps goes in 8 KiB pieces, unless ranks share cores", "[pool]") {
  const auto [reuse, blocks, piece] = GENERATE(table<Reuse, Count, Count>({
      {Reuse::in_turn, 5000, 8 << 10},
      {Reuse::in_turn, 8192, 32 << 10},
      {Reuse::sparing, 5000, 32 << 10},
  }));
  ShmContext writer = writer_among(2, reuse);
  Reader reader(writer, 1);
  const std::vector<double> memory(2 * blocks);
  const auto type = make_vector(blocks, 8, 16, predefined(Basic::byte));
  CHECK(reader.link.send({}, describe(memory.data(), 1, *type), 0, SendFlags::now) == piece);
}

TEST_CASE("where ranks share cores, each reader keeps to chunks of its own", "[pool]") {
  ShmContext writer = writer_among(3, Reuse::sparing);
  Reader first(writer, 1);
  Reader second(writer, 2);
  for (int turn = 0; turn < 3; ++turn) {
    first.fill(1 << 20);
    CHECK(first.take_chunks() == std::set{4, 5, 6, 7});
    second.fill(1 << 20);
    CHECK(second.take_chunks() == std::set{8, 9, 10, 11});
  }
}

TEST_CASE("a rank moves to the nearest allowed CPU that has two ranks fewer", "[pool]") {
  using namespace std::chrono_literals;
  const auto [taken, allowed, better] = GENERATE(table<Cpus, Cpus, std::optional<int>>({
      {{4, 4, 4, 5}, {4, 5}, 5},
      {{4, 4, 5}, {4, 5}, {}},
      {{4, 5, 5, 5}, {4, 5}, {}},
      {{4, 4, 4, 3, 3, 5, 5}, {0, 3, 4, 5, 6, 9}, 6},
      {{4, 4, 4, 900}, {2, 4}, 2},
      {{4, 4, 4}, {4}, {}},
      {{4, 4, 4}, {0, 1}, {}},
  }));
  const CpuBalancer::Time now(1h);
  std::vector<CpuBalancer::Seat> seats(taken.size());
  for (std::size_t rank = 0; rank < seats.size(); ++rank) {
    seats[rank].cpu = taken[rank];
    seats[rank].seen = now - 1ms;
  }
  const CpuBalancer balancer(seats, 0, 2);
  CHECK(balancer.better_cpu(4, allowed, now) == better);
  seats.back().seen = now - 1s;
  CHECK_FALSE(balancer.better_cpu(4, allowed, now));
}

}  // namespace
}  // namespace weft::shm
