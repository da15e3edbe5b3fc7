// The cache lines that the rows in shared memory move across each level of a large host, and their
// longest chain of transfers.
#include <bit>
#include <catch2/catch.hpp>

#include "test/unit/coll/host.hpp"
#include "test/unit/predefined.hpp"

namespace weft::coll::test {
namespace {

// Follows each line between the L3 caches, which never forget one. A miss takes the line from its
// last writer, however near another copy is.
class Coherence {
 public:
  Coherence(std::vector<shm::Place> places, Count bytes)
      : places_(std::move(places)), chains_(places_.size()), lines_(bytes / shm::line_size) {}

  void note(int rank, Count offset, Count bytes, shm::Observer::Access access) {
    const shm::Place& here = places_[rank];
    const std::uint64_t cache = std::uint64_t{1} << here.back();
    for (Count number = offset / shm::line_size;
         bytes > 0 && number * shm::line_size < offset + bytes; ++number) {
      Line& line = lines_[number];
      if (line.caches == 0) line = {rank, cache};
      for (std::size_t level = 0; (line.caches & cache) == 0 && level < here.size(); ++level) {
        crossings[level] += places_[line.writer][level] != here[level] ? 1 : 0;
      }
      line.caches |= cache;
      if (line.writer != rank) chains_[rank] = std::max(chains_[rank], line.chain + 1);
      if (access == shm::Observer::Access::write) line = {rank, cache, chains_[rank]};
    }
  }

  void start_counting() {
    crossings = {};
    std::ranges::fill(chains_, 0);
    for (Line& line : lines_) line.chain = 0;
  }
  int longest_chain() const { return std::ranges::max(chains_); }

  std::array<Count, 3> crossings{};  // between packages, NUMA nodes and caches

 private:
  struct Line {
    int writer = 0;
    std::uint64_t caches = 0;
    int chain = 0;
  };

  std::vector<shm::Place> places_;
  std::vector<int> chains_;  // by rank: the transfers that had to come one after the other
  std::vector<Line> lines_;
};

class LargeHost {
 public:
  LargeHost(int ranks, const Machine& machine, Machine::Binding binding)
      : host_(ranks, shm::Layout::longest_stage(ranks)),
        lines_(machine.places(ranks, binding), host_.shared_bytes()) {
    host_.follow(machine.places(ranks, binding));
    host_.watcher = [&](auto... access) { lines_.note(access...); };
  }

  // Counts the third call, when both sides of the memory have been in use.
  template <class Call>
  const Coherence& count(const Call& call) {
    const auto once = [&](int /*rank*/) {
      failures_ += host_.call([&](const Subteam& all) { perform(all, call); }) ? 1 : 0;
    };
    host_.run([&](int rank) {
      once(rank);
      once(rank);
    });
    lines_.start_counting();
    host_.run(once);
    REQUIRE(failures_ == 0);
    return lines_;
  }

 private:
  Host host_;
  Coherence lines_;
  int failures_ = 0;
};

// All ranks use one buffer, whose values do not matter.
Operands zeros(std::vector<double>& buffer, Count bytes) {
  buffer.assign(bytes / 8, 0);
  return {{&testing::op_of(Builtin::sum), &testing::datatype_of(Basic::double_)},
          buffer.data(),
          buffer.data(),
          bytes / 8};
}

void check_lines(const char* name, const Coherence& lines, const std::array<Count, 3>& most,
                 int longest_chain) {
  CAPTURE(name);
  for (std::size_t level = 0; level < most.size(); ++level) {
    CAPTURE(level);
    CHECK(lines.crossings[level] > 0);
    CHECK(lines.crossings[level] <= most[level]);
  }
  CHECK(lines.longest_chain() <= longest_chain);
}

int log_of_ranks(int ranks) { return std::bit_width(static_cast<unsigned>(ranks - 1)); }

TEST_CASE("short collectives move a few lines for each cache, not for each rank") {
  const int ranks = GENERATE(128, 256);
  const Machine machine{ranks / 64, 4};
  const Count caches = machine.caches();
  const int chain = 4 * log_of_ranks(ranks);
  LargeHost host(ranks, machine, Machine::Binding::by_core);
  std::vector<double> buffer;
  CAPTURE(ranks);
  check_lines("barrier", host.count(Barrier{}), {caches, 2 * caches, 3 * caches}, chain);
  check_lines("allreduce", host.count(Allreduce{zeros(buffer, 8)}),
              {caches, 3 * caches, 5 * caches}, chain);
  check_lines("reduce", host.count(Reduce{zeros(buffer, 8), 77}), {8, caches, 3 * caches}, chain);
  check_lines("bcast", host.count(Bcast{zeros(buffer, 8).input(), 77}), {caches, caches, caches},
              1);
}

TEST_CASE("a barrier follows the hardware however the ranks are placed") {
  const int ranks = GENERATE(128, 192, 256);
  const Machine machine{2, ranks / 32};
  const Count caches = machine.caches();
  LargeHost host(ranks, machine, Machine::Binding::by_package);
  CAPTURE(ranks);
  check_lines("scattered barrier", host.count(Barrier{}), {caches, 2 * caches, 3 * caches},
              4 * log_of_ranks(ranks));
}

TEST_CASE("long data crosses to each NUMA node a few times, not to each cache") {
  const int ranks = GENERATE(128, 256);
  const Machine machine{ranks / 64, 4};
  const Count bytes = 32 << 10;
  const Count n = bytes / shm::line_size;
  const Count nodes = machine.nodes();
  const Count caches = machine.caches();
  // A few rounds, each with a barrier.
  const int chain = 6 * 4 * log_of_ranks(ranks);
  LargeHost host(ranks, machine, Machine::Binding::by_core);
  std::vector<double> buffer;
  CAPTURE(ranks);
  check_lines("long bcast", host.count(Bcast{zeros(buffer, 4 * bytes).input(), 77}),
              {3 * nodes * n, 5 * nodes * n, 5 * caches * n}, 2 * chain);
  check_lines("long reduce", host.count(Reduce{zeros(buffer, bytes), 77}),
              {nodes * n, 2 * nodes * n, 2 * caches * n}, chain);
  check_lines("long allreduce", host.count(Allreduce{zeros(buffer, bytes)}),
              {2 * nodes * n, 3 * nodes * n, 3 * caches * n}, chain);
  const Blocks blocks(Elements::of_bytes(buffer.data()), bytes / ranks);
  check_lines("allgather", host.count(Allgather{blocks[0], blocks}),
              {nodes * n, 2 * nodes * n, 2 * caches * n}, chain);
  // Each block must cross to its rank, and does so once.
  const Count all = ranks * n;
  check_lines("alltoall", host.count(Alltoall{blocks, blocks}), {all * 5 / 8, all, all + n}, chain);
}

}  // namespace
}  // namespace weft::coll::test
