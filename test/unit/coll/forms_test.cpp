// The blocking, non-blocking and persistent forms on a real engine. All ranks are this process,
// each with a context of its own, so one of them at most may block.
#include "core/coll/forms.hpp"
#include "core/coll/collectives.hpp"
#include "core/coll/runner.hpp"
#include "core/p2p/progress/engine.hpp"
#include "test/unit/coll/simulation.hpp"
#include "test/unit/predefined.hpp"

namespace {
std::size_t allocations = 0;
std::size_t allocated_bytes = 0;
}  // namespace

void* operator new(std::size_t size, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  allocated_bytes += size;
  return std::malloc(size);
}
void* operator new(std::size_t size) {
  if (void* block = operator new(size, std::nothrow)) return block;
  throw std::bad_alloc();
}
void* operator new[](std::size_t size) { return operator new(size); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, std::size_t /*size*/) noexcept { std::free(block); }
void operator delete[](void* block) noexcept { std::free(block); }
void operator delete[](void* block, std::size_t /*size*/) noexcept { std::free(block); }

namespace weft::coll::test {
namespace {

class Ranks {
 public:
  explicit Ranks(int size) {
    std::vector<Ref<Context>> contexts;
    std::vector<ContextId> ids;
    for (int rank = 0; rank < size; ++rank) {
      ids.push_back(contexts.emplace_back(engine.open_context())->id());
    }
    const auto peers = make_ref<PeerList>(std::vector<PeerId>(size, 0));
    for (int rank = 0; rank < size; ++rank) {
      each.emplace_back(Team(contexts[rank], Lane::user, peers, make_ref<ContextIds>(ids), rank));
    }
  }

  // Fails where a wait would hang.
  void drive() {
    while (engine.progress(PollDepth::thorough)) {
    }
    for (const auto& request : requests) REQUIRE(request->done());
  }

  EngineLock lock;
  Engine engine{{}, lock};
  std::deque<Collectives> each;
  std::vector<std::unique_ptr<Request>> requests;
};

Allreduce sum_of(const Count& in, Count& out) {
  return {{{&testing::op_of(Builtin::sum), &testing::datatype_of(Basic::count)}, &in, &out, 1}};
}

TEST_CASE("non-blocking collectives under way together stay apart") {
  constexpr int size = 5;
  Ranks ranks(size);
  std::array<std::array<Count, 20>, size> values{};
  for (int rank = 0; rank < size; ++rank) {
    for (int i = 0; i < 20; ++i) {
      Count& value = values[rank][i] = i * 100 + rank;
      const Bcast bcast{raw_bytes(&value, sizeof value), i % size};
      ranks.requests.push_back(i % 2 == 0 ? start(ranks.each[rank], sum_of(value, value))
                                          : start(ranks.each[rank], bcast));
    }
  }
  ranks.drive();
  for (const auto& own : values) {
    for (int i = 0; i < 20; ++i)
      REQUIRE(own[i] == (i % 2 == 0 ? i * 500 + 10 : i * 100 + i % size));
  }
}

TEST_CASE("persistent collectives start in any order, and read their buffers each time") {
  constexpr int size = 3;
  Ranks ranks(size);
  std::array<Count, 2 * size> in{};
  std::array<Count, 2 * size> out{};
  for (int i = 0; i < 2 * size; ++i) {
    ranks.requests.push_back(prepare(ranks.each[i / 2], sum_of(in[i], out[i])));
  }
  for (Count pass = 1; pass <= 3; ++pass) {
    for (const int i : {0, 1, 3, 2, 4, 5}) {
      in[i] = i % 2 == 0 ? pass : 100 * pass;
      ranks.requests[i]->activate();
    }
    ranks.drive();
    for (int i = 0; i < 2 * size; ++i) {
      REQUIRE(out[i] == size * in[i]);
      ranks.requests[i]->deactivate();
    }
  }
}

TEST_CASE("a small blocking collective, and a start of a persistent one, allocate nothing") {
  Ranks ranks(2);
  std::array<Count, 2> values{1, 2};
  std::array<Count, 2> sums{};
  // The blocking rank borrows the persistent one's tag, so that the two meet.
  const auto request = prepare(ranks.each[1], sum_of(values[1], sums[1]));
  const int tag = ranks.each[0].next_tag(coll::Form::persistent);
  const std::array members{0, 1};
  std::size_t in_last_pass = 0;
  for (int pass = 0; pass < 3; ++pass) {
    const std::size_t before = allocations;
    request->activate();
    run_among(ranks.each[0].team(), members, tag, sum_of(values[0], sums[0]));
    wait(ranks.engine, *request);
    request->deactivate();
    in_last_pass = allocations - before;
    REQUIRE(sums == std::array<Count, 2>{3, 3});
  }
  CHECK(in_last_pass == 0);
}

TEST_CASE("a pending collective takes less than 3 KiB") {
  constexpr int size = 4;
  constexpr std::size_t pending = 1000;
  const auto form = GENERATE(&start, &prepare);
  const bool reduces = GENERATE(false, true);
  const int rank = GENERATE(0, 3);
  Ranks ranks(size);
  ranks.requests.reserve(size * pending);
  const Count one = 1;
  std::vector<Count> sums(size * pending);
  const auto begin = [&](int member) {
    for (std::size_t i = 0; i < pending; ++i) {
      Collectives& own = ranks.each[member];
      Count& sum = sums[member * pending + i];
      ranks.requests.push_back(reduces ? form(own, sum_of(one, sum)) : form(own, Barrier{}));
      if (form == &prepare) ranks.requests.back()->activate();
    }
  };
  const std::size_t before = allocated_bytes;
  begin(rank);
  CAPTURE(reduces, rank);
  CHECK((allocated_bytes - before) / pending < 3072);
  for (int other = 1; other < size; ++other) begin((rank + other) % size);
  ranks.drive();
  CHECK(std::ranges::count(sums, reduces ? size : 0) == std::ssize(sums));
}

TEST_CASE("a non-blocking collective stays apart from a pending one that has the same tag") {
  constexpr int size = 4;
  const bool freed = GENERATE(false, true);
  Ranks ranks(size);
  // Rank 2 passes the first on to rank 3 once it has it, but could send it the second at once.
  std::array<std::array<Count, 3>, size> values{{{10, 0, 30}, {}, {0, 20, 0}, {}}};
  for (const int rank : {3, 2, 1, 0}) {
    for (int lap = 0; lap < 3; ++lap) {
      const Bcast bcast{raw_bytes(&values[rank][lap], sizeof(Count)), lap == 1 ? 2 : 0};
      ranks.requests.push_back(start(ranks.each[rank], bcast));
      ranks.each[rank].skip_tags(Form::non_blocking, Collectives::tags_in_range - 1);
    }
    if (freed) ranks.each.pop_back();
  }
  ranks.drive();
  for (const auto& own : values) CHECK(own == std::array<Count, 3>{10, 20, 30});
}

TEST_CASE("a persistent collective gets no tag that another has on any rank") {
  Ranks ranks(2);
  Collectives& own = ranks.each[0];
  const int first = own.coming_tag(Form::persistent);
  std::array<ReservedTag, 4> tags;
  for (int i = 0; i < 3; ++i) reserve_tag(own, tags[i]);
  tags[1].hook.unlink();
  tags[2].hook.unlink();
  own.skip_tags(Form::persistent, Collectives::tags_in_range - 3);

  // Rank 1 has freed the first and still has the second. These are its two allgathers.
  const Team& other = ranks.each[1].team();
  const Count bytes = sizeof(int);
  const int second = first + 1;
  send(other, 0, ranks.each[1].next_tag(Form::blocking), raw_bytes(&bytes, sizeof bytes));
  send(other, 0, ranks.each[1].next_tag(Form::blocking), raw_bytes(&second, sizeof second));
  reserve_tag(own, tags[3]);
  CHECK(tags[3].tag == first + 2);
}

TEST_CASE("a collective outlives its type, operation and communicator") {
  constexpr int size = 4;
  const Count count = GENERATE(3, 40'000);
  Ranks ranks(size);
  Random random(1);
  const auto new_type = [] { return make_vector(2, 1, 3, predefined(Basic::uint32_t)); };
  std::deque<Buffer> buffers;
  for (int rank = 0; rank < size; ++rank) buffers.emplace_back(random, new_type(), count);
  Words result = words_of(buffers.back().elements().slice(0, count));
  for (int rank = size - 2; rank >= 0; --rank) {
    compose(words_of(buffers[rank].elements().slice(0, count)), result);
  }
  for (Buffer& buffer : buffers) {
    buffer.expect(buffer.elements().slice(0, count), result);
    const Ref<Op> op = user_op(compose, false);
    const auto datatype = make_ref<Datatype>(new_type());
    ranks.requests.push_back(
        start(ranks.each.front(),
              Allreduce{{{op.get(), datatype.get()}, buffer.base(), buffer.base(), count}}));
    ranks.each.pop_front();
  }
  ranks.drive();
  for (Buffer& buffer : buffers) REQUIRE(buffer.as_expected());
}

TEST_CASE("a truncated rank reports it, and still serves the ranks below it in the tree") {
  constexpr int size = 4;
  constexpr int truncated = 2;
  const Count length = GENERATE(16, 1 << 20);
  const bool blocking = GENERATE(false, true);
  Ranks ranks(size);
  std::vector<std::string> buffers(size, std::string(length, '-'));
  buffers[0].assign(length, 'x');
  for (const int rank : {0, 1, 3}) {
    ranks.requests.push_back(
        start(ranks.each[rank], Bcast{raw_bytes(buffers[rank].data(), length), 0}));
  }
  const Bcast too_short{raw_bytes(buffers[truncated].data(), 8), 0};
  if (blocking) {
    // The blocking rank borrows the others' tag, so that they meet.
    const int tag = ranks.each[truncated].next_tag(Form::non_blocking);
    REQUIRE_THROWS_WITH(
        run_among(ranks.each[truncated].team(), std::array{0, 1, 2, 3}, tag, too_short),
        Catch::Contains("8 bytes"));
    ranks.drive();
  } else {
    const auto request = start(ranks.each[truncated], too_short);
    ranks.drive();
    REQUIRE(request->error() != nullptr);
    REQUIRE(request->error()->error_class() == ErrorClass::truncate);
  }
  CHECK(buffers[1] == buffers[0]);
  CHECK(buffers[truncated] == std::string(8, 'x') + std::string(length - 8, '-'));

  std::array<Count, size> values{1, 2, 3, 4};
  for (int rank = 0; rank < size; ++rank) {
    ranks.requests.push_back(start(ranks.each[rank], sum_of(values[rank], values[rank])));
  }
  ranks.drive();
  CHECK(values == std::array<Count, size>{10, 10, 10, 10});
}

TEST_CASE("where lengths are exact, every rank whose result is spoilt gets an error") {
  constexpr int size = 4;
  const Count length_at_2 = GENERATE(4, 12);
  const bool reduces = GENERATE(false, true);
  Ranks ranks(size);
  std::array<std::array<char, 12>, size> buffers{};
  for (int rank = 0; rank < size; ++rank) {
    char* buffer = buffers[rank].data();
    const Count length = rank == 2 ? length_at_2 : 8;
    const Reduction how{&testing::op_of(Builtin::bor), &testing::datatype_of(Basic::byte)};
    Collectives& own = ranks.each[rank];
    ranks.requests.push_back(reduces ? start(own, Allreduce{{how, buffer, buffer, length}})
                                     : start(own, Bcast{raw_bytes(buffer, length), 0, true}));
  }
  ranks.drive();
  for (int rank = 0; rank < size; ++rank) {
    CAPTURE(rank, length_at_2, reduces);
    CHECK((ranks.requests[rank]->error() != nullptr) == (reduces || rank >= 2));
  }
}

TEST_CASE("a rank's own block is truncated like a message") {
  Ranks ranks(1);
  std::string in = "----";
  REQUIRE_THROWS_WITH(
      run(ranks.each[0], Allgather{raw_bytes("abcd", 4), {Elements::of_bytes(in.data()), 2}}),
      Catch::Contains("4 bytes"));
  CHECK(in == "ab--");
}

TEST_CASE("an exception leaves no receive posted") {
  Ranks ranks(2);
  char stale = '-';
  {
    // Only an exception can end a runner in the middle of a round.
    Runner runner({Route{&ranks.each[0].team(), 0}, Route{}});
    runner.receive(Side::own, 1, raw_bytes(&stale, 1));
  }
  std::array<char, 2> values{'-', 'x'};
  ranks.requests.push_back(start(ranks.each[1], Bcast{raw_bytes(&values[1], 1), 1}));
  ranks.requests.push_back(start(ranks.each[0], Bcast{raw_bytes(values.data(), 1), 1}));
  ranks.drive();
  CHECK(values[0] == 'x');
  CHECK(stale == '-');
}

TEST_CASE("an allgather among some ranks is in the order of their list") {
  Ranks ranks(4);
  const Team team = ranks.each[1].team();
  const std::array members{3, 1};
  send(ranks.each[3].team(), 1, 7, raw_bytes("c", 1));
  std::string all = "--";
  allgather_among(team, members, 7, "a", all.data(), 1);
  char sent = '-';
  receive(ranks.each[3].team(), 1, 7, raw_bytes(&sent, 1));
  CHECK(all == "ca");
  CHECK(sent == 'a');
}

}  // namespace
}  // namespace weft::coll::test
