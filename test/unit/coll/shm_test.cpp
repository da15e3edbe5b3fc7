// Every row in shared memory, against the messages that stand in for it.
#include <cmath>

#include "core/runtime/cpus.hpp"
#include "test/unit/coll/host.hpp"
#include "test/unit/coll/simulation.hpp"
#include "test/unit/predefined.hpp"

namespace weft::coll::test {
namespace {

using Failure = std::optional<ErrorClass>;

// A rank's buffers, which start the same for both ways of making a call.
struct Sides {
  Sides(Random random, Count bytes) : in(bytes / 8 + 1), out(in.size()) {
    // Sums of these depend on the order of their terms.
    const auto draw = [&] { return std::ldexp(below(random, 999) - 499.3, below(random, 60)); };
    std::array<double, 61> values;
    std::ranges::generate(values, draw);
    for (std::size_t i = 0; i < in.size(); ++i) {
      const std::size_t lap = 1 + i / values.size();
      in[i] = values[i % values.size()] * static_cast<double>(lap);
      out[i] = -in[i];
    }
  }
  bool operator==(const Sides& other) const {
    return std::memcmp(in.data(), other.in.data(), in.size() * 8) == 0 &&
           std::memcmp(out.data(), other.out.data(), out.size() * 8) == 0;
  }

  std::vector<double> in;
  std::vector<double> out;
};

// The arguments that all ranks draw alike for one call.
struct Draw {
  Draw(unsigned seed, int ranks, Count most) : random(seed), size(ranks) {
    count = 1 + below(random, static_cast<int>(std::max<Count>(most >> below(random, 12), 2)));
    root = below(random, size);
    in_place = below(random, 2) == 0;
    const int kind = below(random, 4);
    const TypeRef spaced = make_vector(2, 1, 2, predefined(Basic::double_));
    datatype = kind == 0   ? make_ref<Datatype>(spaced)
               : kind == 1 ? make_ref<Datatype>(Basic::double_int)
                           : make_ref<Datatype>(Basic::double_);
    op = &testing::op_of(kind == 1 ? Builtin::maxloc : Builtin::sum);
  }

  const Type& type() const { return datatype->type(); }
  Operands operands(Sides& sides) const {
    return {
        {op, datatype.get()}, (in_place ? sides.out : sides.in).data(), sides.out.data(), count};
  }
  Blocks blocks(std::vector<double>& buffer) const { return {{buffer.data(), &type()}, count}; }

  Random random;
  int size;
  Count count;
  int root;
  bool in_place;
  Ref<Datatype> datatype;
  const Op* op;
  PerRank<Data> list;
};

Bcast call_of(Bcast* /*kind*/, Draw& draw, Sides& sides, int /*rank*/) {
  return {describe(sides.out.data(), draw.count, draw.type()), draw.root};
}
Reduce call_of(Reduce* /*kind*/, Draw& draw, Sides& sides, int rank) {
  Reduce call{draw.operands(sides), draw.root};
  if (rank != draw.root) call.out = nullptr;
  return call;
}
Allreduce call_of(Allreduce* /*kind*/, Draw& draw, Sides& sides, int /*rank*/) {
  return {draw.operands(sides)};
}
Allgather call_of(Allgather* /*kind*/, Draw& draw, Sides& sides, int rank) {
  Blocks all = draw.blocks(sides.out);
  if (draw.root % 2 == 0) {
    draw.list.clear();
    for (int block = draw.size - 1; block >= 0; --block) {
      draw.list.push_back(all.elements().slice(block * draw.count, draw.count * (block % 3) / 2));
    }
    all = Blocks(draw.list);
  }
  return {draw.in_place ? all[rank] : raw_bytes(sides.in.data(), all[rank].bytes), all};
}
Alltoall call_of(Alltoall* /*kind*/, Draw& draw, Sides& sides, int /*rank*/) {
  return {draw.blocks(draw.in_place ? sides.out : sides.in), draw.blocks(sides.out), draw.in_place};
}

// Forces a row, if it is one in shared memory that allows the call. Other ranks may be several
// calls ahead or behind, since the messages to compare with go afterwards.
template <class Call>
void try_shared_rows(Count most_bytes) {
  constexpr bool has_blocks = std::is_same_v<Call, Allgather> || std::is_same_v<Call, Alltoall>;
  const int size = GENERATE(2, 3, 9, 17, 33);
  const unsigned calls = size < 17 ? 24 : 8;
  Host host(size, shm::Layout::shortest_stage, size);
  if (size > 9) {
    const auto binding = size == 17 ? Machine::Binding::by_package : Machine::Binding::by_core;
    host.follow(Machine{2, 2}.places(size, binding));
  }
  for (const Row<Call>& row : table<Call>()) {
    if ((row.needs & in_shared_memory) == 0) continue;
    if ((row.needs & flat) != 0 && size > shm::most_flat_ranks) continue;
    CAPTURE(size, row.name);
    const Count most =
        (row.needs & (tiny | flat)) != 0 ? 2 : most_bytes / 8 / (has_blocks ? size : 1);
    int compared = 0;
    int wrong = 0;
    host.run([&](int rank) {
      std::deque<Sides> results;
      for (const bool shared : {true, false}) {
        for (unsigned seed = 0, done = 0; done < calls; ++seed) {
          Draw draw(seed, size, most);
          Sides sides(Random(seed * size + rank), draw.count * 24 * (has_blocks ? size : 1));
          const Call call = call_of(static_cast<Call*>(nullptr), draw, sides, rank);
          bool allowed = false;
          const Failure failure = host.call([&](const Subteam& subteam) {
            const Shape shape = shape_of(subteam, call);
            allowed = row.allows(shape);
            if (allowed)
              shared ? row.algorithm(subteam, call) : perform(subteam.by_messages(), call);
          });
          if (!allowed) continue;
          wrong += failure ? 1 : 0;
          if (shared) {
            results.push_back(std::move(sides));
          } else {
            wrong += sides == results[done] ? 0 : 1;
            ++compared;
          }
          ++done;
        }
      }
    });
    CHECK(compared == size * static_cast<int>(calls));
    CHECK(wrong == 0);
  }
}

TEST_CASE("shared memory broadcasts as messages do") { try_shared_rows<Bcast>(600 << 10); }
TEST_CASE("shared memory allgathers as messages do") { try_shared_rows<Allgather>(600 << 10); }
TEST_CASE("shared memory exchanges as messages do") { try_shared_rows<Alltoall>(32 << 10); }
TEST_CASE("shared memory reduces to the bits of messages") { try_shared_rows<Reduce>(16 << 10); }
TEST_CASE("shared memory allreduces to the bits of messages") {
  try_shared_rows<Allreduce>(16 << 10);
}

TEST_CASE("long reductions have the same bits in shared memory and by messages") {
  const int size = GENERATE(9, 14);
  const Count count = GENERATE(4096, 120'001);
  Host host(size, shm::Layout::longest_stage(size));
  int wrong = 0;
  host.run([&](int rank) {
    Draw draw(3, size, 1);
    draw.count = count;
    draw.datatype = make_ref<Datatype>(Basic::double_);
    draw.op = &testing::op_of(Builtin::sum);
    std::deque<Sides> sides(4, Sides(Random(rank), count * 8));
    host.call([&](const Subteam& subteam) {
      perform(subteam, Allreduce{draw.operands(sides[0])});
      perform(subteam, Reduce{draw.operands(sides[1]), 3});
      perform(subteam.by_messages(), Allreduce{draw.operands(sides[2])});
      perform(subteam.by_messages(), Reduce{draw.operands(sides[3]), 3});
    });
    wrong += sides[0] == sides[2] && sides[1] == sides[3] ? 0 : 1;
  });
  CHECK(wrong == 0);
}

TEST_CASE("no rank leaves a barrier in shared memory before all have come") {
  const int size = GENERATE(2, 3, 8, 9, 17, 33);
  Host host(size, shm::Layout::shortest_stage, size);
  host.follow(Machine{1, 2}.places(size, Machine::Binding::by_package));
  for (const Row<Barrier>& row : table<Barrier>()) {
    if (row.needs != staged && (row.needs != flat || size > shm::most_flat_ranks)) continue;
    int arrivals = 0;
    int early = 0;
    host.run([&](int /*rank*/) {
      for (int round = 1; round <= 20; ++round) {
        ++arrivals;
        const Failure failure = host.call([&](const Subteam& all) { row.algorithm(all, {}); });
        early += failure || arrivals < round * size ? 1 : 0;
      }
    });
    CAPTURE(size, row.name);
    CHECK(early == 0);
  }
}

Reduction sum_of_counts() {
  return {&testing::op_of(Builtin::sum), &testing::datatype_of(Basic::count)};
}

TEST_CASE("ranks that run ahead overwrite nothing that is yet to be read") {
  constexpr int size = 9;
  const bool reduces = GENERATE(false, true);
  const int calls_of_a_root = GENERATE(1, 400);
  Host host(size, shm::Layout::shortest_stage);
  int wrong = 0;
  host.run([&](int rank) {
    for (Count turn = 0; turn < 800; ++turn) {
      const int root = static_cast<int>(turn / calls_of_a_root % size);
      std::vector<Count> values(turn % 50 == 7 ? 8000 : 1 + turn % 6, rank == root ? turn : -1);
      const Count count = reduces ? 1 : std::ssize(values);
      const Failure failure = host.call([&](const Subteam& all) {
        if (!reduces) return perform(all, Bcast{raw_bytes(values.data(), count * 8), root});
        perform(all, Reduce{{sum_of_counts(), values.data(), values.data(), count}, root});
      });
      const Count expected = !reduces ? turn : (rank == root ? turn - (size - 1) : -1);
      wrong += failure || values[0] != expected || values[count - 1] != expected ? 1 : 0;
    }
  });
  CHECK(wrong == 0);
}

TEST_CASE("counts that differ in shared memory are an error, and later calls are unharmed") {
  constexpr int size = 11;
  constexpr int odd = 6;
  const auto lengths =
      GENERATE(Catch::Generators::table<Count, Count>({{2, 3}, {3, 2}, {2, 9000}, {9000, 20'000}}));
  const Count usual = std::get<0>(lengths);
  const Count other = std::get<1>(lengths);
  Host host(size, shm::Layout::shortest_stage);
  std::array<std::array<Failure, size>, 4> failures;
  int wrong = 0;
  host.run([&](int rank) {
    const Count count = rank == odd ? other : usual;
    std::vector<Count> values(count + 1, rank);
    const Operands operands{sum_of_counts(), values.data(), values.data(), count};
    failures[0][rank] = host.call([&](const Subteam& all) { perform(all, Allreduce{operands}); });
    failures[1][rank] = host.call([&](const Subteam& all) {
      perform(all, Bcast{operands.input(), 0, true});
    });
    wrong += values[0] == 0 && values[count] == rank ? 0 : 1;
    if (usual + other != 9002) {
      failures[2][rank] = host.call([&](const Subteam& all) { perform(all, Reduce{operands, 0}); });
    }
    Count one = 1;
    failures[3][rank] = host.call([&](const Subteam& all) {
      perform(all, Allreduce{{sum_of_counts(), &one, &one, 1}});
    });
    wrong += one == size ? 0 : 1;
  });
  CAPTURE(usual, other);
  const ErrorClass of_usual = usual < other ? ErrorClass::truncate : ErrorClass::not_same;
  const ErrorClass of_odd = usual < other ? ErrorClass::not_same : ErrorClass::truncate;
  for (int rank = 0; rank < size; ++rank) {
    CHECK(failures[0][rank] == (rank == odd ? of_odd : of_usual));
    CHECK(failures[1][rank] == (rank == odd ? Failure(of_odd) : std::nullopt));
    CHECK(!failures[3][rank]);
  }
  if (usual + other != 9002) CHECK(failures[2][0] == of_usual);
  CHECK(wrong == 0);
}

TEST_CASE("a rank that leaves out a call does not bring its next operand to it") {
  const int size = GENERATE(3, 9);
  const int kind = GENERATE(0, 1, 2);
  Host host(size, shm::Layout::shortest_stage);
  Failure at_root;
  host.run([&](int rank) {
    Count value = 1;
    const Operands operands{sum_of_counts(), &value, &value, 1};
    if (rank == 1) host.call([&](const Subteam& all) { perform(all, Bcast{{}, 1}); });
    const Failure failure = host.call([&](const Subteam& all) {
      if (kind == 0) perform(all, Allreduce{operands});
      if (kind == 1) perform(all, Reduce{operands, 0});
      if (kind == 2) perform(all, Bcast{operands.input(), 1});
    });
    if (rank == 0) at_root = failure;
    // An error handler would end the job here. This wakes the ranks below in the tree.
    host.call([&](const Subteam& all) { all.provider()->team().flags().advance(); });
  });
  CAPTURE(size, kind);
  CHECK(at_root == ErrorClass::not_same);
}

TEST_CASE("a rank with too little room for blocks fails alone, as with messages") {
  constexpr int size = 9;
  const bool gathers = GENERATE(false, true);
  Host host(size, shm::Layout::shortest_stage);
  int wrong = 0;
  host.run([&](int rank) {
    const Count room = rank == 4 ? 300 : 400;
    const std::string out(size * 400, static_cast<char>('a' + rank));
    std::string in(size * room + 1, '-');
    const Blocks blocks(Elements::of_bytes(in.data()), room);
    const Failure failure = host.call([&](const Subteam& all) {
      if (gathers) return perform(all, Allgather{raw_bytes(out.data(), 400), blocks});
      perform(all, Alltoall{{Elements::of_bytes(out.data()), 400}, blocks});
    });
    const bool whole = gathers || in[room] == 'b';
    wrong += (rank == 4 ? failure == ErrorClass::truncate : whole) && in.back() == '-' ? 0 : 1;
  });
  CHECK(wrong == 0);
}

TEST_CASE("a wait in shared memory ends when a rank dies") {
  const int size = GENERATE(3, 17);
  const int kind = GENERATE(0, 1, 2);
  Host host(size, shm::Layout::shortest_stage);
  int aborted = 0;
  host.run([&](int rank) {
    if (rank == 1) return host.die();
    std::vector<Count> values(1000);
    const Operands operands{sum_of_counts(), values.data(), values.data(), std::ssize(values)};
    const Failure failure = host.call([&](const Subteam& all) {
      if (kind == 0) perform(all, Barrier{});
      if (kind == 1) perform(all, Allreduce{operands});
      if (kind == 2) perform(all, Bcast{operands.input(), 1});
    });
    aborted += failure == ErrorClass::proc_aborted ? 1 : 0;
  });
  CAPTURE(size, kind);
  CHECK(aborted == size - 1);
}

TEST_CASE("after many steps a team follows what hwloc says of its ranks' CPUs") {
  constexpr int size = 17;
  const Cpus cpus = allowed_cpus();
  REQUIRE(cpus.size() >= 2);
  setenv("HWLOC_SYNTHETIC", text("pack:{} numa:1 pu:1", cpus.back() + 1).c_str(), 1);
  Host host(size, shm::Layout::shortest_stage);
  host.watcher = [](auto... /*access*/) {};
  std::array<int, size> relay_sizes{};
  int wrong = 0;
  host.run([&](int rank) {
    CpuMask({rank < 5 ? cpus.front() : cpus.back()}).bind();
    std::vector<Count> values(5000, rank);
    const Failure failure = host.call([&](const Subteam& all) {
      shm::ShmTeam& team = all.provider()->team();
      for (int step = 0; step < 1 << 16; ++step) team.flags().advance();
      perform(all, Allreduce{{sum_of_counts(), values.data(), values.data(), std::ssize(values)}});
      relay_sizes[rank] = team.relay() ? team.relay()->ranks : 0;
    });
    wrong += failure || std::ranges::count(values, size * (size - 1) / 2) != 5000 ? 1 : 0;
  });
  unsetenv("HWLOC_SYNTHETIC");
  CHECK(wrong == 0);
  CHECK(relay_sizes.front() == 5);
  CHECK(relay_sizes.back() == size - 5);
}

TEST_CASE("a barrier that meets an allreduce in shared memory ends in an error") {
  constexpr int size = 9;
  Host host(size, shm::Layout::shortest_stage);
  std::array<Failure, size> failures;
  host.run([&](int rank) {
    Count one = 1;
    const auto call = [&](const Subteam& all) {
      rank == 5 ? perform(all, Barrier{})
                : perform(all, Allreduce{{sum_of_counts(), &one, &one, 1}});
    };
    failures[rank] = host.call(call);
    // An error handler would end the job here. This wakes the ranks below in the tree.
    host.call([&](const Subteam& all) { all.provider()->team().flags().advance(); });
  });
  for (const Failure& failure : failures) CHECK(failure == ErrorClass::not_same);
}

}  // namespace
}  // namespace weft::coll::test
