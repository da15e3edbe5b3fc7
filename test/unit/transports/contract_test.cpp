// What core/transport/transport.hpp promises, held against every transport.

#include <catch2/catch.hpp>
#include <random>

#include "datatypes/constructors.hpp"
#include "test/unit/transports/gateway_adapter.hpp"
#include "test/unit/transports/rig.hpp"
#include "transports/shm/shm.hpp"
#include "transports/tcp/tcp.hpp"

namespace weft::test {
namespace {

using namespace std::chrono_literals;

struct Shm {
  static std::unique_ptr<Transport> make(Job& job) { return make_shm_transport(job); }
};
struct Tcp {
  static std::unique_ptr<Transport> make(Job& job) { return make_tcp_transport(job); }
};
struct GatewayRing {
  static std::unique_ptr<Transport> make(Job& job) {
    return make_gateway_adapter(job, GatewayRoute::ring);
  }
};
struct GatewayStream {
  static std::unique_ptr<Transport> make(Job& job) {
    return make_gateway_adapter(job, GatewayRoute::stream);
  }
};

#define CONTRACT(name) TEMPLATE_TEST_CASE(name, "[contract]", Shm, Tcp, GatewayRing, GatewayStream)

// Long byte vectors would be printed in full by a failed comparison.
#define REQUIRE_SAME(one, other) REQUIRE(((one) == (other)))

bool tags_count_up(const Rank::Arrivals& arrivals) {
  return std::is_sorted(arrivals.headers.begin(), arrivals.headers.end(),
                        [](Header one, Header other) { return one.tag < other.tag; });
}

CONTRACT("every bit of a header arrives, and a short payload is never split") {
  Rig rig(TestType::make, 2);
  for (Count size = 0; size <= Link::indivisible; ++size) {
    const Bytes payload = pattern(size, 1);
    const Header sent{0xff, 0xfffffe, 0xfedcba98, -7, static_cast<int>(-size)};
    REQUIRE(rig[0].link(1).send(sent, data_of(payload), 0, SendFlags::now) == size);
    const auto& headers = rig[1].from[0].headers;
    REQUIRE(rig.run_until([&] { return std::ssize(headers) > size; }));
    REQUIRE(std::memcmp(&headers.back(), &sent, sizeof sent) == 0);
    REQUIRE_SAME(rig[1].message(0, sent.tag), payload);
  }
}

CONTRACT("messages of every size arrive whole, with and without landing places") {
  Rig rig(TestType::make, 2);
  rig[1].offers_landing = GENERATE(false, true);
  int tag = 0;
  for (std::size_t power = 64; power <= 1 << 20; power *= 2)
    for (const std::size_t size : {power - 24, power - 1, power, power + 1})
      REQUIRE(rig.carries(0, 1, ++tag, size));
  REQUIRE(rig.carries(0, 1, ++tag, 9'000'001));
  REQUIRE(tags_count_up(rig[1].from[0]));
}

CONTRACT("data with gaps is packed on its way") {
  Rig rig(TestType::make, 2);
  const Count blocks = GENERATE(3, 700, 100'000);
  const auto type = make_vector(blocks, 5, 9, predefined(Basic::byte));
  const Bytes memory = pattern(blocks * 9, 2);
  Bytes expected;
  for (auto block = memory.begin(); block != memory.end(); block += 9)
    expected.insert(expected.end(), block, block + 5);
  rig.send(0, 1, 0, describe(memory.data(), 1, *type));
  REQUIRE(rig.run_until([&] { return rig[1].message(0, 0).size() >= expected.size(); }));
  REQUIRE_SAME(rig[1].message(0, 0), expected);
}

CONTRACT("first sends arrive while the sender computes, and one thorough poll sees them") {
  Rig rig(TestType::make, 6);
  const Bytes message = pattern(GENERATE(8, 65536), 3);
  for (PeerId sender = 1; sender < 6; ++sender)
    REQUIRE(rig[sender].offer(0, 0, data_of(message)) == std::ssize(message));
  REQUIRE(rig[0].poll(PollDepth::thorough));
  for (PeerId sender = 1; sender < 6; ++sender) REQUIRE_SAME(rig[0].message(sender, 0), message);
  REQUIRE_FALSE(rig[0].poll(PollDepth::thorough));
}

CONTRACT("a burst starts to leave at once, and ends with a poll or an urgent packet") {
  Rig rig(TestType::make, 2);
  const Bytes message = pattern(8, 4);
  const auto arrived = [&](std::size_t count) {
    return rig.run_until([&] { return rig[1].from[0].headers.size() == count; }, {1});
  };
  for (int tag = 0; tag < 3; ++tag) rig[0].offer(1, tag, data_of(message), 0, SendFlags::burst);
  REQUIRE(arrived(3));
  for (int tag = 3; tag < 50; ++tag) rig[0].offer(1, tag, data_of(message), 0, SendFlags::burst);
  rig[0].poll(PollDepth::quick);
  REQUIRE(arrived(50));
  for (int tag = 50; tag < 99; ++tag) rig[0].offer(1, tag, data_of(message), 0, SendFlags::burst);
  rig[0].offer(1, 99, data_of(message), 0, SendFlags::now);
  REQUIRE(arrived(100));
  REQUIRE(tags_count_up(rig[1].from[0]));
}

CONTRACT("a full link refuses, loses nothing, and has room again later") {
  Rig rig(TestType::make, 2);
  if (GENERATE(false, true)) REQUIRE(rig.carries(0, 1, 1));
  const Bytes sent = rig[0].fill(1);
  REQUIRE(rig.carries(0, 1, 2));
  REQUIRE_SAME(rig[1].message(0, 0), sent);
}

CONTRACT("what is drained arrives after its sender has left, even with input unread") {
  Rig rig(TestType::make, 2);
  REQUIRE(rig.carries(0, 1, 1));
  const Bytes sent = rig[0].fill(1);
  REQUIRE(rig.run_until([&] { return rig[0].transport->drained(); }));
  rig[1].offer(0, 0, data_of(pattern(8, 5)));
  rig[0].transport.reset();
  rig[1].offer(0, 0, data_of(pattern(8, 5)));
  REQUIRE(rig.run_until([&] { return rig[1].message(0, 0).size() >= sent.size(); }));
  REQUIRE_SAME(rig[1].message(0, 0), sent);
  rig.run_for(20ms);
  REQUIRE(rig[1].lost.empty());
}

CONTRACT("a sleeper is woken by a packet, from a new peer or an old one") {
  const PeerId size = GENERATE(2, 5);
  Rig rig(TestType::make, static_cast<int>(size));
  for (int tag = 0; tag < 2; ++tag) {
    for (PeerId sender = 1; sender < size; ++sender) {
      const int descriptor = rig[0].transport->begin_sleep();
      while (rig[0].poll()) continue;
      REQUIRE_FALSE(is_readable(descriptor, 0ms));
      rig[sender].offer(0, tag, data_of(pattern(8, 6)));
      REQUIRE(is_readable(descriptor, 10s));
      rig[0].transport->end_sleep();
      rig[0].poll();
      REQUIRE(rig[0].message(sender, tag).size() == 8);
    }
  }
}

// Among so many, a transport may stop polling those that have been silent.
CONTRACT("a peer that has long been silent is heard at once, asleep or awake") {
  Rig rig(TestType::make, 13);
  for (int tag = 0; tag < 3; ++tag) {
    for (PeerId sender = 1; sender < 13; ++sender) {
      // Each sender meets the receiver at another point of its bookkeeping.
      for (PeerId turn = 0; turn < 4800 * sender; ++turn) rig[0].poll(PollDepth::quick);
      const int descriptor = tag == 2 ? rig[0].transport->begin_sleep() : -1;
      rig[sender].offer(0, tag, data_of(pattern(8, 6)));
      if (tag == 2) REQUIRE(is_readable(descriptor, 10s));
      if (tag == 2) rig[0].transport->end_sleep();
      rig[0].poll();
      REQUIRE(rig[0].message(sender, tag).size() == 8);
    }
  }
}

CONTRACT("a sleeper that was refused is woken by room") {
  Rig rig(TestType::make, 2);
  REQUIRE(rig.carries(0, 1, 1));
  int descriptor = -1;
  for (bool moved = true; moved;) {
    if (descriptor >= 0) rig[0].transport->end_sleep();
    rig[0].fill(1);
    descriptor = rig[0].transport->begin_sleep();
    moved = rig[0].poll();
  }
  REQUIRE(rig.run_until([&] { return is_readable(descriptor, 0ms); }, {1}));
  rig[0].transport->end_sleep();
  REQUIRE(rig.carries(0, 1, 2));
}

CONTRACT("a sink may connect and send, and may ask each poll to return") {
  Rig rig(TestType::make, 5);
  const Bytes token = pattern(5000, 8);
  int hops = 0;
  for (PeerId rank = 0; rank < 5; ++rank) {
    rig[rank].on_packet = [&, rank](PeerId from, Header header) {
      if (rig[rank].message(from, header.tag) == token && ++hops < 200)
        rig[rank].offer((rank + 1 + hops % 4) % 5, hops, data_of(token));
      return false;
    };
  }
  rig[0].offer(1, 0, data_of(token));
  REQUIRE(rig.run_until([&] { return hops == 200; }));
}

// The first steps are where two ranks connect to each other at once, in every interleaving.
CONTRACT("random traffic among several ranks keeps each pair's order") {
  const unsigned seed = GENERATE(range(0, 60));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const PeerId size = 2 + seed % 4;
  Rig rig(TestType::make, static_cast<int>(size));
  std::map<std::pair<PeerId, PeerId>, std::vector<Bytes>> sent;
  for (PeerId rank = 0; rank < size; ++rank) {
    rig[rank].offers_landing = random() % 2;
    rig[rank].on_packet = [&](PeerId, Header) { return random() % 4 != 0; };
  }
  for (int step = 0; step < 150; ++step) {
    const PeerId from = random() % size;
    const PeerId to = (from + 1 + random() % (size - 1)) % size;
    if (random() % 3 == 0) {
      rig[from].poll(random() % 2 ? PollDepth::quick : PollDepth::thorough);
      continue;
    }
    auto& messages = sent[{from, to}];
    messages.push_back(pattern(1 + random() % (2 << random() % 19), step));
    rig.send(from, to, static_cast<int>(messages.size()), data_of(messages.back()),
             random() % 4 ? SendFlags::burst : SendFlags::now);
  }
  for (const auto& [pair, messages] : sent) {
    Rank::Arrivals& arrivals = rig[pair.second].from[pair.first];
    const Bytes& last = arrivals.messages[static_cast<int>(messages.size())];
    REQUIRE(
        rig.run_until([&last, wanted = messages.back().size()] { return last.size() >= wanted; }));
    REQUIRE(tags_count_up(arrivals));
    for (int tag = 0; const Bytes& message : messages)
      REQUIRE_SAME(arrivals.messages[++tag], message);
  }
  for (PeerId rank = 0; rank < size; ++rank) {
    REQUIRE(rig.run_until([&] { return rig[rank].transport->drained(); }));
    rig[rank].transport.reset();
    REQUIRE(rig[rank].lost.empty());
  }
}

}  // namespace
}  // namespace weft::test
