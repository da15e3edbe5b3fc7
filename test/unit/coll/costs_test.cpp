// The rounds, messages and bytes of the selected algorithms, counted at up to 4,096 ranks.
#include <bit>
#include <functional>
#include <set>

#include "test/unit/coll/simulation.hpp"
#include "test/unit/predefined.hpp"

namespace weft::coll::test {
namespace {

// A rank's messages. Buffers are never touched, so they need not exist.
struct Traffic {
  struct Event {
    Plan::Step::Kind kind;
    int peer;
    Count bytes;
  };
  std::vector<Event> events;
};

BlockAllocator counters_blocks;

struct Counter final : Executor {
  using Kind = Plan::Step::Kind;
  Counter() : Executor(counters_blocks) {}
  void send(Side, int to, const Data& data) override { add({Kind::send, to, data.bytes}); }
  void receive(Side, int from, const Data& data) override {
    add({Kind::receive, from, data.bytes});
  }
  void end_round() override { add({Kind::end_round, 0, 0}); }
  void copy(const Data&, const Data&) override {}
  void reduce(const Reduction&, const void*, const void*, void*, Count) override {}
  void add(const Traffic::Event& event) { traffic.events.push_back(event); }
  Traffic traffic;
};

using Job = std::function<void(const Subteam&)>;

std::vector<Traffic> traffic_of(int size, const Job& job, const Spread* spread = nullptr) {
  std::vector<Traffic> all;
  for (int rank = 0; rank < size; ++rank) {
    Counter counter;
    job(Subteam(counter, size, rank, spread));
    all.push_back(std::move(counter.traffic));
  }
  return all;
}

// Follows the messages, giving each rank a value that `absorb` updates from what the sender had.
template <class Value, class Absorb>
std::vector<Value> propagate(const std::vector<Traffic>& all, std::vector<Value> values,
                             const Absorb& absorb) {
  using Kind = Plan::Step::Kind;
  const int size = static_cast<int>(all.size());
  std::vector<std::multimap<int, Value>> inboxes(size);
  std::vector<std::vector<int>> awaited(size);
  std::vector<std::size_t> next(size);
  const auto step = [&](int rank) {
    const auto& [kind, peer, bytes] = all[rank].events[next[rank]];
    if (kind == Kind::send) inboxes[peer].emplace(rank, values[rank]);
    if (kind == Kind::receive) awaited[rank].push_back(peer);
    for (; kind == Kind::end_round && !awaited[rank].empty(); awaited[rank].pop_back()) {
      const auto [message, end] = inboxes[rank].equal_range(awaited[rank].back());
      if (message == end) return false;
      absorb(values[rank], message->second);
      inboxes[rank].erase(message);
    }
    return true;
  };
  for (bool moved = true; std::exchange(moved, false);) {
    for (int rank = 0; rank < size; ++rank) {
      for (; next[rank] < all[rank].events.size() && step(rank); ++next[rank]) moved = true;
    }
  }
  for (int rank = 0; rank < size; ++rank) {
    if (next[rank] < all[rank].events.size()) FAIL("deadlock");
  }
  return values;
}

// Messages and bytes are those that the busiest rank sends, or receives.
struct Cost {
  Count rounds = 0;
  Count messages = 0;
  Count bytes = 0;
};

void require_at_most(const Cost& bound, const char* name, int size, const Job& job) {
  CAPTURE(name, size);
  const std::vector<Traffic> all = traffic_of(size, job);
  Cost cost;
  cost.rounds =
      std::ranges::max(propagate(all, std::vector<Count>(size),
                                 [](Count& own, Count sent) { own = std::max(own, sent + 1); }));
  for (const Traffic& traffic : all) {
    for (const auto kind : {Plan::Step::Kind::send, Plan::Step::Kind::receive}) {
      Cost own;
      for (const auto& event : traffic.events) {
        if (event.kind == kind) own = {0, own.messages + 1, own.bytes + event.bytes};
      }
      cost = {cost.rounds, std::max(cost.messages, own.messages), std::max(cost.bytes, own.bytes)};
    }
  }
  CHECK(cost.rounds > 0);
  CHECK(cost.rounds <= bound.rounds);
  CHECK(cost.messages <= bound.messages);
  CHECK(cost.bytes <= bound.bytes);
}

template <class Call>
Job job(const Call& call) {
  return [call](const Subteam& subteam) { perform(subteam, call); };
}

Data bytes(Count n) { return raw_bytes(nullptr, n); }
Blocks blocks(Count each) { return {Elements::of_bytes(nullptr), each}; }
Operands vector_of(Count n, const Op& op = testing::op_of(Builtin::sum)) {
  return {{&op, &testing::datatype_of(Basic::uint8_t)}, nullptr, nullptr, n};
}
Count log_of(int size) { return std::bit_width(static_cast<unsigned>(size - 1)); }

TEST_CASE("small messages take a logarithmic number of rounds") {
  const int p = GENERATE(9, 64, 1000, 4096);
  const Count log = log_of(p);
  const int root = p / 3;
  const Ref<Op> ordered = user_op(compose, false);
  const PerRank<Data> listed(p, bytes(8));
  require_at_most({log, log, 0}, "barrier", p, job(Barrier{}));
  require_at_most({log, log, 8 * log}, "bcast", p, job(Bcast{bytes(8), root}));
  require_at_most({log, log, 8 * p}, "gather", p, job(Gather{{bytes(8), blocks(8), root}}));
  require_at_most({log, log, 8 * p}, "scatter", p, job(Scatter{{bytes(8), blocks(8), root}}));
  require_at_most({log, 2 * log, 8 * p}, "allgather", p, job(Allgather{bytes(8), blocks(8)}));
  require_at_most({log, log, 8 * log}, "reduce", p, job(Reduce{vector_of(8, *ordered), root}));
  require_at_most({log + 1, log, 8 * log}, "allreduce", p, job(Allreduce{vector_of(8, *ordered)}));
  require_at_most({log, log, 8 * log}, "exscan", p, job(Scan{vector_of(8, *ordered), false}));
  require_at_most({log, 2 * log, 8 * p}, "reduce-scatter", p,
                  job(ReduceScatter{vector_of(8 * p), Pieces::of_length(8)}));
  require_at_most({log, 2 * log, 8 * p}, "allgatherv", p, job(Allgather{bytes(8), Blocks(listed)}));
  require_at_most({log, log, 4 * p * log}, "alltoall", p, job(Alltoall{blocks(8), blocks(8)}));
}

TEST_CASE("a large vector moves about twice") {
  const int p = GENERATE(9, 64, 1000, 4096);
  const Count log = log_of(p);
  const Count n = Count{4} << 20;
  const Cost twice{2 * log, 4 * log, 2 * n};
  require_at_most(twice, "bcast", p, job(Bcast{bytes(n), p / 3}));
  require_at_most(twice, "reduce", p, job(Reduce{vector_of(n), p / 3}));
  require_at_most(twice, "allreduce", p, job(Allreduce{vector_of(n)}));
}

TEST_CASE("large blocks move once") {
  const int p = GENERATE(2, 9, 200);
  const Count b = 1 << 16;
  const Cost once{p - 1, p - 1, (p - 1) * b};
  require_at_most(once, "gather", p, job(Gather{{bytes(b), blocks(b), 1}}));
  require_at_most(once, "scatter", p, job(Scatter{{bytes(b), blocks(b), 1}}));
  require_at_most(once, "allgather", p, job(Allgather{bytes(b), blocks(b)}));
  require_at_most(once, "alltoall", p, job(Alltoall{blocks(b), blocks(b)}));
  require_at_most(once, "reduce-scatter", p,
                  job(ReduceScatter{vector_of(p * b), Pieces::of_length(b)}));
  const Ref<Op> ordered = user_op(compose, false);
  require_at_most({p + log_of(p), p + 2 * log_of(p), 2 * once.bytes}, "allreduce in rank order", p,
                  job(Allreduce{vector_of(p * b, *ordered)}));
}

TEST_CASE("counts above 4 GiB are not cut short") {
  const Count n = Count{6} << 30;
  Operands apart = vector_of(n);
  apart.out = displace(nullptr, n);
  for (const Job& each :
       {job(Bcast{bytes(n), 0}), job(Allreduce{apart}), job(Allgather{bytes(n), blocks(n)}),
        job(Alltoall{blocks(n), blocks(n)})}) {
    const std::vector<Traffic> all = traffic_of(2, each);
    Count sent = 0;
    for (const auto& event : all[0].events) {
      if (event.kind == Plan::Step::Kind::send) sent += event.bytes;
    }
    CHECK(sent == n);
  }
}

Spread hosts_in_turn(int size, int hosts) {
  std::vector<std::uint64_t> ids(size);
  for (int rank = 0; rank < size; ++rank) ids[rank] = rank % hosts;
  return Spread::of(ids);
}

TEST_CASE("no rank leaves a barrier before it has heard from all") {
  const int p = GENERATE(range(1, 20));
  const Spread spread = hosts_in_turn(p, GENERATE(1, 3));
  std::vector<std::set<int>> heard(p);
  for (int rank = 0; rank < p; ++rank) heard[rank] = {rank};
  heard = propagate(traffic_of(p, job(Barrier{}), &spread), heard,
                    [](auto& own, const auto& sent) { own.insert(sent.begin(), sent.end()); });
  for (const auto& each : heard) REQUIRE(std::ssize(each) == p);
}

TEST_CASE("one rank of each host uses the network") {
  constexpr int p = 512;
  constexpr int host_count = 16;
  const Spread spread = hosts_in_turn(p, host_count);
  const Count n = GENERATE(8, 1 << 20);
  for (const Job& each : {job(Barrier{}), job(Bcast{bytes(n), 77}), job(Reduce{vector_of(n), 77}),
                          job(Allreduce{vector_of(n)}), job(Allgather{bytes(8), blocks(8)})}) {
    const std::vector<Traffic> all = traffic_of(p, each, &spread);
    const auto crosses = [&](const Traffic& traffic) {
      return std::ranges::any_of(traffic.events, [&](const Traffic::Event& event) {
        return event.kind != Plan::Step::Kind::end_round &&
               spread.hosts->host_of(event.peer) !=
                   spread.hosts->host_of(static_cast<int>(&traffic - all.data()));
      });
    };
    CHECK(std::ranges::count_if(all, crosses) == host_count);
  }
}

}  // namespace
}  // namespace weft::coll::test
