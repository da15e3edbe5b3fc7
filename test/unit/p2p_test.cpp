#include <catch2/catch.hpp>
#include <list>
#include <random>

#include "core/base/scratch_buffer.hpp"
#include "core/p2p/request/probe.hpp"
#include "core/p2p/request/receive.hpp"
#include "core/p2p/request/send.hpp"
#include "core/transport/ring.hpp"
#include "test/unit/fake_network.hpp"

using namespace weft;
using namespace std::chrono_literals;
using testing::FakeNetwork;

namespace {

constexpr Count eager_limit = Limits().eager;
constexpr Count first_allowance = Limits().first_allowance;
Clock::time_point frozen_time(1h);

// Bytes that tell which message they belong to.
std::string content(int serial, Count size) {
  std::string bytes(size, static_cast<char>(serial));
  for (Count at = 0; at < size; at += 61) bytes[at] = static_cast<char>(serial / 256 + at / 61);
  return bytes;
}

struct Outgoing {
  Outgoing(const Team& team, int to, int with_tag, std::string text,
           SendMode mode = SendMode::standard)
      : source(team.rank()), tag(with_tag), bytes(std::move(text)) {
    request.start(team, to, tag, raw_bytes(bytes.data(), std::ssize(bytes)), mode);
  }
  int source;
  int tag;
  std::string bytes;
  Send request;
};

struct Incoming {
  explicit Incoming(Count room) : bytes(room + 1, '#') {}
  Incoming(const Team& team, int from, int with_tag, Count room) : Incoming(room) {
    source = from;
    tag = with_tag;
    request.start(team, source, tag, data());
  }
  Data data() { return raw_bytes(bytes.data(), std::ssize(bytes) - 1); }
  std::string received() const { return bytes.substr(0, request.status().bytes); }
  bool takes(const Outgoing& message) const {
    return (source == any_source || source == message.source) &&
           (tag == any_tag || tag == message.tag);
  }
  int source = any_source;
  int tag = any_tag;
  std::string bytes;
  Receive request;
};

struct NoMatcher final : ExternalMatcher {
  bool matches_for(PeerId /*peer*/) const override { return false; }
  void post(Matcher& /*lane*/, PostedReceive& /*receive*/) override {}
  std::size_t posted_count(ContextId /*address*/) const override { return 0; }
  bool claim_all() override { return false; }
  void claim_all_soon() override {}
  void count_probes(int /*step*/) override {}
  void close(ContextId /*address*/) override {}
  void note_losses() override {}
};

template <class End>
struct FromLap : End {
  FromLap(std::byte* memory, std::uint32_t lap) : End(memory, 4096) {
    this->blank_stamp_ = End::stamp_of_lap(lap);
  }
};

void require_got(const Incoming& receive, const Outgoing& message) {
  REQUIRE(receive.request.done());
  REQUIRE(message.request.done());
  REQUIRE(receive.request.status().source == message.source);
  REQUIRE(receive.request.status().tag == message.tag);
  REQUIRE((receive.received() == message.bytes));
}

}  // namespace

TEST_CASE("random sends, receives, probes and cancels agree with a naive matcher") {
  const unsigned seed = GENERATE(range(0U, 12U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto draw = [&](unsigned bound) { return static_cast<int>(random() % bound); };
  const unsigned tags = seed % 2 == 0 ? 5 : 60;
  const auto some_source = [&] { return draw(5) == 0 ? any_source : draw(3); };
  const auto some_tag = [&] { return draw(12) == 0 ? any_tag : draw(tags); };
  FakeNetwork network(3, seed);
  const Team& team = network.teams[0];
  std::list<Outgoing> unexpected;
  std::list<Incoming> posted;
  const auto oldest_for = [&](const Incoming& receive) {
    return std::ranges::find_if(unexpected, [&](auto& each) { return receive.takes(each); });
  };

  for (int step = 0; step < 1500; ++step) {
    // Sends and receives take turns to dominate, so that both queues grow long.
    const int action = draw(10);
    if (action < (step / 150 % 2 == 0 ? 7 : 1)) {
      const auto mode = draw(4) == 0 ? SendMode::synchronous : SendMode::standard;
      const Outgoing& message = unexpected.emplace_back(network.teams[draw(3)], 0, draw(tags),
                                                        content(step, draw(200)), mode);
      network.settle();
      const auto taker = std::ranges::find_if(posted, [&](auto& r) { return r.takes(message); });
      REQUIRE(message.request.done() == (taker != posted.end() || mode == SendMode::standard));
      if (taker == posted.end()) continue;
      require_got(*taker, message);
      posted.erase(taker);
      unexpected.pop_back();
    } else if (action < 8) {
      const Incoming& receive = posted.emplace_back(team, some_source(), some_tag(), 200);
      network.settle();
      const auto message = oldest_for(receive);
      REQUIRE(receive.request.done() == (message != unexpected.end()));
      if (message == unexpected.end()) continue;
      require_got(receive, *message);
      unexpected.erase(message);
      posted.pop_back();
    } else if (action == 8) {
      Incoming receive(200);
      receive.source = some_source();
      receive.tag = some_tag();
      UnexpectedMessage* found = try_probe(team, receive.source, receive.tag);
      const auto message = oldest_for(receive);
      REQUIRE((found != nullptr) == (message != unexpected.end()));
      if (found == nullptr) continue;
      REQUIRE(found->status().bytes == std::ssize(message->bytes));
      team.matcher().remove(*found);
      receive.request.start(found, receive.data());
      network.settle();
      require_got(receive, *message);
      unexpected.erase(message);
    } else if (!posted.empty()) {
      const auto victim = std::next(posted.begin(), draw(posted.size()));
      victim->request.cancel();
      REQUIRE(victim->request.status().cancelled);
      posted.erase(victim);
    }
  }

  for (Incoming& receive : posted) {
    REQUIRE_FALSE(receive.request.done());
    receive.request.cancel();
  }
  for (const Outgoing& message : unexpected) {
    const Incoming receive(team, any_source, any_tag, 200);
    network.settle();
    require_got(receive, message);
  }
}

TEST_CASE("messages of every protocol keep their order while all are under way at once") {
  const unsigned seed = GENERATE(range(0U, 6U));
  CAPTURE(seed);
  std::mt19937 random(seed);
  constexpr std::array<Count, 8> sizes{0, 1, 64, 65, 4097, eager_limit, eager_limit + 1, 200001};
  FakeNetwork network(2, seed);
  const int sender = static_cast<int>(seed % 3 != 0);  // sometimes the receiver itself
  std::deque<Outgoing> sends;
  std::deque<Incoming> receives;
  // The receiver starts late enough for the sender to run out of credit.
  for (int step = 0; receives.size() < 700; ++step) {
    if (sends.size() < 700) {
      sends.emplace_back(network.teams[sender], 0, step, content(step, sizes[random() % 8]),
                         random() % 9 == 0 ? SendMode::synchronous : SendMode::standard);
    }
    if (step >= 600) {
      receives.emplace_back(network.teams[0], sender, any_tag,
                            std::ssize(sends[receives.size()].bytes));
    }
    network.turn(static_cast<int>(random() % 2));
  }
  network.settle();
  for (std::size_t index = 0; index < sends.size(); ++index) {
    require_got(receives[index], sends[index]);
  }
  CHECK((network.direct_reads > 0 && network.direct_writes > 0) == (sender != 0));
}

TEST_CASE("a truncated message fills its buffer, goes no further, and harms no other") {
  const Count size = GENERATE(40, 50000, 300000);
  const Count room = GENERATE_COPY(Count{0}, Count{17}, size - 1);
  const bool expected = GENERATE(false, true);
  FakeNetwork network(2, 1);
  const Outgoing first(network.teams[1], 0, 0, content(1, size));
  const Outgoing second(network.teams[1], 0, 0, content(2, size));
  if (!expected) network.settle();
  const Incoming cut(network.teams[0], 1, 0, room);
  const Incoming whole(network.teams[0], 1, 0, size);
  network.settle();
  REQUIRE(cut.request.error() != nullptr);
  CHECK(cut.request.error()->error_class() == ErrorClass::truncate);
  CHECK(cut.bytes == first.bytes.substr(0, room) + '#');
  CHECK(first.request.done());
  require_got(whole, second);
}

TEST_CASE("a sender stops at its allowance, which doubles for a receiver that is stuck") {
  FakeNetwork network(2, 2, [] { return frozen_time; });
  constexpr Count size = eager_limit - charge_for(0);
  constexpr Count fitting = first_allowance / eager_limit;
  std::deque<Outgoing> sends;
  for (int serial = 0; serial < 5 * fitting; ++serial) {
    sends.emplace_back(network.teams[1], 0, 0, content(serial, size));
  }
  const auto done = [&] {
    network.settle();
    return std::ranges::count_if(sends, [](auto& each) { return each.request.done(); });
  };
  REQUIRE(done() == fitting);

  const auto done_after = [&](Clock::duration pause) {
    frozen_time += pause;
    poll(network.engine(0));
    return done();
  };
  CHECK(done_after(900ms) == fitting);
  CHECK(done_after(100ms) == 2 * fitting);
  CHECK(done_after(1s) == 4 * fitting);

  for (const Outgoing& message : sends) {
    const Incoming receive(network.teams[0], 1, 0, size);
    network.settle();
    require_got(receive, message);
  }
  const Count unspent = network.engine(1).endpoint(0)->credit.available() +
                        network.engine(0).endpoint(1)->credit.owed();
  CHECK(unspent == 4 * first_allowance);
}

TEST_CASE("a send whose link stays full finishes on a copy") {
  FakeNetwork network(2, 3);
  network.jammed = true;
  Outgoing message(network.teams[1], 0, 0, content(1, eager_limit));
  for (int turn = 0; turn < 1000; ++turn) network.turn(1);
  REQUIRE(message.request.done());
  CHECK_FALSE(network.engine(1).drained());
  std::ranges::fill(message.bytes, 'x');
  network.jammed = false;
  const Incoming receive(network.teams[0], 1, 0, eager_limit);
  network.settle();
  CHECK((receive.received() == content(1, eager_limit)));
}

TEST_CASE("an offer can be cancelled until it is matched") {
  FakeNetwork network(2, 4);
  Outgoing early(network.teams[1], 0, 1, "early", SendMode::synchronous);
  Outgoing late(network.teams[1], 0, 2, "late", SendMode::synchronous);
  const Incoming receive(network.teams[0], 1, 2, 10);
  early.request.cancel();
  late.request.cancel();
  network.settle();
  CHECK(early.request.status().cancelled);
  CHECK_FALSE(late.request.status().cancelled);
  require_got(receive, late);
  CHECK(try_probe(network.teams[0], any_source, any_tag) == nullptr);
}

TEST_CASE("messages for a closed context do not reach the next one in its slot") {
  FakeNetwork network(2, 5);
  const Team sender = network.teams[1];
  const Outgoing before(sender, 0, 0, content(1, 100000));
  network.settle();
  network.teams.clear();
  const Team successor = network.open_teams()[0];
  const Outgoing small(sender, 0, 0, content(2, 50000));
  const Outgoing large(sender, 0, 0, content(3, 100000));
  network.settle();
  CHECK((before.request.done() && small.request.done() && large.request.done()));
  CHECK(try_probe(successor, any_source, any_tag) == nullptr);
}

TEST_CASE("a context's id is not given out again until all others have been") {
  const ContextId mask = GENERATE(ContextId{0xffffff}, ~ContextId{0});
  FakeNetwork network(1, 5);
  Context& context = network.teams[0].context();
  std::array<Matcher, lane_count> lanes;
  ContextTable table;
  NoMatcher external;
  table.use(external, mask);
  std::vector<ContextId> ids(mask == ~ContextId{0} ? 10000 : 8 * max_contexts);
  for (ContextId& id : ids) table.remove(id = table.add(context, lanes.data()));
  std::ranges::sort(ids);
  CHECK((std::ranges::adjacent_find(ids) == ids.end()));
  CHECK(ids.back() <= mask);
  CHECK_FALSE(table.full());
  CHECK(table.find(table.add(context, lanes.data())) == lanes.data());
}

TEST_CASE("a starving sender gets more after 10 ms of a blocked wait") {
  const Limits limits;
  BufferBudget budget(limits);
  Credit credit(limits);
  credit.note_starvation(frozen_time);
  CHECK_FALSE(credit.relieve(limits, budget, frozen_time + 900ms, Clock::time_point::max()));
  CHECK_FALSE(credit.relieve(limits, budget, frozen_time + 900ms, frozen_time + 895ms));
  CHECK(credit.relieve(limits, budget, frozen_time + 900ms, frozen_time + 880ms));
  CHECK(credit.take_owed() == first_allowance);
}

TEST_CASE("the budget creeps up while it is spent, and doubles for a deadlock") {
  BufferBudget budget{Limits()};
  const Clock::time_point start = Clock::now();
  CHECK(budget.take(1 << 30, start) == 32 << 20);
  CHECK(budget.take(1 << 30, start + 900ms) == 0);
  CHECK(budget.take(1 << 30, start + 1h) == 8 << 20);
  budget.double_limit();
  CHECK(budget.take(1 << 30, start + 1h) == 40 << 20);
}

TEST_CASE("a lost peer fails what was under way and what comes later") {
  FakeNetwork network(2, 6);
  network.forbids_direct_copies = true;
  const Outgoing arrived(network.teams[1], 0, 1, "arrived");
  const Outgoing never_sent(network.teams[1], 0, 2, content(1, 100000));
  const Outgoing offered(network.teams[0], 1, 0, content(2, 100000));
  network.settle();
  const Incoming accepted(network.teams[0], 1, 2, 100000);
  network.lose(0, 1);
  network.lose(1, 0);
  const Outgoing later(network.teams[0], 1, 0, "later");
  for (const Request* request :
       std::array<const Request*, 3>{&offered.request, &accepted.request, &later.request}) {
    REQUIRE(request->done());
    REQUIRE(request->error() != nullptr);
    CHECK(request->error()->error_class() == ErrorClass::proc_aborted);
  }
  require_got(Incoming(network.teams[0], 1, 1, 10), arrived);
}

TEST_CASE("a receive fails if its sender is lost before copying its half") {
  FakeNetwork network(2, 6);
  std::deque<Outgoing> sends;
  std::deque<Incoming> receives;
  for (int tag = 0; tag < 8; ++tag)
    sends.emplace_back(network.teams[1], 0, tag, content(1, 100000));
  network.settle();
  for (int tag = 0; tag < 8; ++tag) receives.emplace_back(network.teams[0], 1, tag, 100000);
  REQUIRE(network.direct_reads > 0);
  network.lose(0, 1);
  network.lose(1, 0);
  for (const Incoming& receive : receives) {
    REQUIRE(receive.request.done());
    REQUIRE(receive.request.error() != nullptr);
  }
}

TEST_CASE("a ring never takes old payload for a stamp, and fills without overrunning") {
  std::vector<Record> lines(64);
  auto* memory = reinterpret_cast<std::byte*>(lines.data());
  // The second ring passes the lap whose number wraps round.
  const std::uint32_t first_lap = GENERATE(1U, UINT32_MAX - 20);
  FromLap<RingWriter> writer(memory, first_lap);
  FromLap<RingReader> reader(memory, first_lap);
  std::mt19937 random(7);
  std::deque<std::vector<Stamp>> in_ring;
  int refusals = 0;
  for (int step = 0; step < 20000; ++step) {
    if (random() % 100 < (step / 200 % 2 == 0 ? 80U : 20U)) {
      const auto next_lap =
          static_cast<std::uint32_t>(writer.written() / reader.lines() + first_lap + 1);
      const std::vector<Stamp> payload(1 + random() % (writer.longest_payload() / 8),
                                       {static_cast<std::uint16_t>(step), 0, next_lap});
      const std::size_t size = payload.size() * sizeof(Stamp);
      Record* record = writer.reserve(lines_for(size));
      refusals += static_cast<int>(record == nullptr);
      if (record == nullptr) continue;
      std::memcpy(static_cast<void*>(record->payload), payload.data(), size);
      writer.publish(*record, lines_for(size), {}, static_cast<Count>(size));
      in_ring.push_back(payload);
    } else if (const Stamp stamp = reader.stamp(); in_ring.empty()) {
      REQUIRE_FALSE(reader.is_new(stamp));
    } else {
      REQUIRE((reader.is_new(stamp) && stamp.size == in_ring.front().size() * sizeof stamp &&
               std::memcmp(reader.record().payload, in_ring.front().data(), stamp.size) == 0));
      reader.release(stamp);
      in_ring.pop_front();
    }
  }
  CHECK(refusals > 100);
}

TEST_CASE("scratch buffers of any size do not overlap, and few are kept once they are freed") {
  std::mt19937 dice(1);
  BlockAllocator blocks;
  std::list<std::pair<ScratchBuffer, std::string>> rooms;
  for (int turn = 0; turn < 2000; ++turn) {
    if (turn % 200 < 100) {
      const Count size = (Count{1} << dice() % 22) + static_cast<Count>(dice() % 3) - 1;
      auto& [room, bytes] = rooms.emplace_back(ScratchBuffer(blocks, size), content(turn, size));
      bytes.copy(reinterpret_cast<char*>(room.data()), bytes.size());
    } else {
      const auto& [room, bytes] = rooms.front();
      REQUIRE(std::memcmp(room.data(), bytes.data(), bytes.size()) == 0);
      rooms.pop_front();
      REQUIRE(blocks.spare_bytes() <= BlockAllocator::most_spare);
    }
  }
}

#ifndef WEFT_NO_POOLS
TEST_CASE("a freed scratch buffer serves the next of about its size") {
  BlockAllocator blocks;
  const std::byte* first = ScratchBuffer(blocks, 30000).data();
  const std::size_t spare = blocks.spare_bytes();
  const ScratchBuffer second(blocks, 20000);
  CHECK(second.data() == first);
  CHECK(blocks.spare_bytes() == spare - 32768);
}
#endif
