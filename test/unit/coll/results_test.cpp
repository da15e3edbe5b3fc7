// Every algorithm against a naive result, on random types, counts, roots and host maps.
#include <bit>
#include <cmath>

#include "core/p2p/match/envelope.hpp"
#include "test/unit/coll/simulation.hpp"
#include "test/unit/predefined.hpp"

namespace weft::coll::test {
namespace {

constexpr int selected = -1;

// One call on every process of a group, or of two.
class Trial {
 public:
  Trial(unsigned seed, int size, int other_size, int row)
      : random(seed),
        size_(size),
        other_size_(other_size),
        row_(row),
        simulation_(size, other_size) {
    std::vector<std::uint64_t> ids(size);
    for (auto& id : ids) id = below(random, 3);
    if (coin()) std::ranges::sort(ids);
    if (coin()) spread_.hosts = Spread::of(ids).hosts;
    spread_.one_host = spread_.hosts == nullptr;
    spread_.oversubscribed = spread_.one_host && coin();
  }

  bool coin() { return below(random, 2) == 0; }
  Count any_count() {
    return least_count + (below(random, 8) == 0 ? 0 : 1 + below(random, coin() ? 3 : 24));
  }
  bool inter() const { return other_size_ > 0; }
  bool any_in_place() { return !inter() && coin(); }

  int processes() const { return size_ + other_size_; }
  int group_of(int process) const { return process < size_ ? 0 : 1; }
  int rank(int process) const { return process < size_ ? process : process - size_; }
  int size_of(int group) const { return group == 0 ? size_ : other_size_; }
  // The processes that the ranks in a process's call name.
  std::vector<int> peers(int process) const {
    const int group = inter() ? 1 - group_of(process) : 0;
    std::vector<int> list(size_of(group));
    std::iota(list.begin(), list.end(), group * size_);
    return list;
  }
  bool is_peer(int process, int of) const { return !inter() || group_of(process) != group_of(of); }
  int root_argument(int process, int root_process) const {
    if (is_peer(process, root_process)) return rank(root_process);
    return process == root_process ? root : proc_null;
  }

  Buffer& buffer(Count count, const TypeRef& type) {
    return buffers_.emplace_back(random, type, count);
  }

  struct Block {
    void expect(const Words& words) const { owner->expect(data, words); }
    Buffer* owner = nullptr;
    Data data;
  };
  Block block(Count count) {
    Buffer& owner = buffer(count, any_type(random));
    return {&owner, owner.elements().slice(0, count)};
  }

  struct BlockSet {
    Block operator[](int i) const { return {owner, blocks[i]}; }
    Buffer* owner = nullptr;
    Blocks blocks;
  };
  // Listed blocks lie backwards, with gaps.
  BlockSet blocks(const std::vector<Count>& counts, bool listed) {
    Count end = std::reduce(counts.begin(), counts.end()) + std::ssize(counts);
    Buffer& owner = buffer(end, any_type(random));
    if (!listed) return {&owner, Blocks(owner.elements(), counts[0])};
    PerRank<Data>& list = lists_.emplace_back();
    for (const Count count : counts)
      list.push_back(owner.elements().slice(end -= count + 1, count));
    return {&owner, Blocks(list)};
  }

  // A count for each process, the same within a group unless they vary.
  std::vector<Count> counts(bool varying) {
    const std::array<Count, 2> by_group{any_count(), any_count()};
    std::vector<Count> list;
    for (int p = 0; p < processes(); ++p)
      list.push_back(varying ? any_count() : by_group[group_of(p)]);
    return list;
  }
  std::vector<Count> of_peers(int process, const std::vector<Count>& counts) const {
    std::vector<Count> list;
    for (const int peer : peers(process)) list.push_back(counts[peer]);
    return list;
  }

  template <class Call>
  void give(int process, const Call& call) {
    const int group = group_of(process);
    const Subteam subteam(simulation_.plan(process), size_of(group), rank(process),
                          group == 0 ? &spread_ : nullptr, size_of(1 - group));
    if constexpr (!std::is_same_v<Call, NeighbourExchange>) {
      if (row_ != selected) {
        const Row<Call>& row = table<Call>()[row_];
        allowed_ = row.allows(shape_of(subteam, call));
        if (allowed_) row.algorithm(subteam, call);
        return;
      }
    }
    perform(subteam, call);
  }

  // Returns whether the row allowed the call.
  bool run() {
    if (!allowed_) return false;
    simulation_.run(random);
    for (Buffer& each : buffers_) REQUIRE(each.as_expected());
    return true;
  }

  Random random;
  Count least_count = 0;

 private:
  int size_;
  int other_size_;
  int row_;
  bool allowed_ = true;
  Spread spread_;
  Simulation simulation_;
  std::deque<Buffer> buffers_;
  std::deque<PerRank<Data>> lists_;
};

void bcast(Trial& trial) {
  const int root_process = below(trial.random, trial.processes());
  const Count count = trial.any_count();
  const Trial::Block source = trial.block(count);
  for (int p = 0; p < trial.processes(); ++p) {
    const Trial::Block mine = p == root_process ? source : trial.block(count);
    if (trial.is_peer(p, root_process)) mine.expect(words_of(source.data));
    trial.give(p, Bcast{mine.data, trial.root_argument(p, root_process)});
  }
}

template <class Call>
void rooted(Trial& trial) {
  const int root_process = below(trial.random, trial.processes());
  const bool varying = trial.coin();
  const std::vector<Count> counts = trial.counts(varying);
  const Trial::BlockSet all = trial.blocks(trial.of_peers(root_process, counts), varying);
  for (int p = 0; p < trial.processes(); ++p) {
    Call call{{{},
               p == root_process ? all.blocks : Blocks(),
               trial.root_argument(p, root_process),
               varying}};
    if (trial.is_peer(p, root_process)) {
      const Trial::Block at_root = all[trial.rank(p)];
      const Trial::Block mine =
          p == root_process && trial.coin() ? at_root : trial.block(counts[p]);
      if (std::is_same_v<Call, Gather>) at_root.expect(words_of(mine.data));
      if (std::is_same_v<Call, Scatter>) mine.expect(words_of(at_root.data));
      call.mine = mine.data;
    }
    trial.give(p, call);
  }
}

void allgather(Trial& trial) {
  const bool varying = trial.coin();
  const bool in_place = trial.any_in_place();
  const std::vector<Count> counts = trial.counts(varying);
  std::vector<Trial::BlockSet> all;
  std::vector<Data> mine;
  for (int p = 0; p < trial.processes(); ++p) {
    all.push_back(trial.blocks(trial.of_peers(p, counts), varying));
    mine.push_back(in_place ? all[p][p].data : trial.block(counts[p]).data);
  }
  for (int p = 0; p < trial.processes(); ++p) {
    for (const int peer : trial.peers(p)) all[p][trial.rank(peer)].expect(words_of(mine[peer]));
    trial.give(p, Allgather{mine[p], all[p].blocks});
  }
}

void alltoall(Trial& trial) {
  const bool varying = trial.coin();
  const bool in_place = trial.any_in_place();
  const std::vector<Count> own = trial.counts(varying);
  const auto count = [&](int from, int to) {
    if (!varying) return own[from];
    return in_place ? (own[from] + own[to]) % 5 : (own[from] + to) % 5;
  };
  std::vector<Trial::BlockSet> out;
  std::vector<Trial::BlockSet> in;
  for (int p = 0; p < trial.processes(); ++p) {
    std::vector<Count> out_counts;
    std::vector<Count> in_counts;
    for (const int peer : trial.peers(p)) {
      out_counts.push_back(count(p, peer));
      in_counts.push_back(count(peer, p));
    }
    in.push_back(trial.blocks(in_counts, varying));
    out.push_back(in_place ? in[p] : trial.blocks(out_counts, varying));
  }
  for (int p = 0; p < trial.processes(); ++p) {
    for (const int peer : trial.peers(p)) {
      in[p][trial.rank(peer)].expect(words_of(out[peer][trial.rank(p)].data));
    }
    trial.give(p, Alltoall{out[p].blocks, in[p].blocks, in_place});
  }
}

// The buffers of a reduction on every process.
class Reducing {
 public:
  Reducing(Trial& trial, Count count)
      : trial_(trial), type_(any_type(trial.random)), datatype_(make_ref<Datatype>(type_)) {
    const int kind = below(trial.random, 4);
    function_ = kind < 2 ? compose : add;
    op_ = kind == 3 ? Ref<Op>(&testing::op_of(Builtin::sum)) : user_op(function_, kind == 2);
    const bool in_place = trial.any_in_place();
    for (int p = 0; p < trial.processes(); ++p) {
      Buffer& in = trial.buffer(count, type_);
      out_.push_back(in_place ? &in : &trial.buffer(count, type_));
      operands.push_back({{op_.get(), datatype_.get()}, in.base(), out_[p]->base(), count});
    }
  }

  // In rank order, over the first `ranks` peers of the process.
  Words result(int process, std::size_t ranks = std::numeric_limits<int>::max()) const {
    std::vector<int> peers = trial_.peers(process);
    peers.resize(std::min(ranks, peers.size()));
    Words sum = words_of(operands[peers.back()].input());
    for (auto i = peers.size() - 1; i-- > 0;) function_(words_of(operands[peers[i]].input()), sum);
    return sum;
  }

  void expect(int process, const Words& words) {
    const Elements out = out_[process]->elements();
    const Count count = std::ssize(words) / 2;
    out_[process]->expect(out.slice(0, count), words);
    const Operands& call = operands[process];
    if (call.in == call.out) out_[process]->allow_anything(out.slice(count, call.count - count));
  }

  std::vector<Operands> operands;

 private:
  Trial& trial_;
  TypeRef type_;
  Ref<Datatype> datatype_;
  void (*function_)(const Words&, Words&);
  Ref<Op> op_;
  std::vector<Buffer*> out_;
};

void reduce(Trial& trial) {
  Reducing all(trial, trial.any_count());
  const int root_process = below(trial.random, trial.processes());
  all.expect(root_process, all.result(root_process));
  for (int p = 0; p < trial.processes(); ++p) {
    Reduce call{all.operands[p], trial.root_argument(p, root_process)};
    if (p != root_process) call.out = nullptr;
    trial.give(p, call);
  }
}

void allreduce(Trial& trial) {
  Reducing all(trial, trial.any_count());
  for (int p = 0; p < trial.processes(); ++p) {
    all.expect(p, all.result(p));
    trial.give(p, Allreduce{all.operands[p]});
  }
}

void reduce_scatter(Trial& trial) {
  const Count count = trial.any_count() * trial.size_of(0);
  Reducing all(trial, count);
  std::array<PerRank<Count>, 2> starts;
  for (const int group : {0, 1}) {
    starts[group] = {0, count};
    for (int cut = 1; cut < trial.size_of(group); ++cut) {
      starts[group].push_back(below(trial.random, static_cast<int>(count) + 1));
    }
    std::sort(starts[group].begin(), starts[group].end());
  }
  const bool varying = trial.inter() || trial.coin();
  for (int p = 0; p < trial.processes(); ++p) {
    const Pieces pieces =
        varying ? Pieces(starts[trial.group_of(p)]) : Pieces::of_length(count / trial.size_of(0));
    const Words sum = all.result(p);
    const int rank = trial.rank(p);
    all.expect(p, {sum.begin() + 2 * pieces.start(rank), sum.begin() + 2 * pieces.start(rank + 1)});
    trial.give(p, ReduceScatter{all.operands[p], pieces});
  }
}

void scan(Trial& trial) {
  Reducing all(trial, trial.any_count());
  const bool inclusive = trial.coin();
  for (int p = 0; p < trial.processes(); ++p) {
    if (inclusive || p > 0) all.expect(p, all.result(p, inclusive ? p + 1 : p));
    trial.give(p, Scan{all.operands[p], inclusive});
  }
}

void barrier(Trial& trial) {
  for (int p = 0; p < trial.processes(); ++p) trial.give(p, Barrier{});
}

// Runs trials until `wanted` of them have been allowed.
void try_out(void (*set_up)(Trial&), int size, int other_size, int row, int wanted) {
  for (unsigned seed = 0; wanted > 0; ++seed) {
    CAPTURE(size, other_size, seed);
    REQUIRE(seed < 1000);
    Trial trial(seed * 100 + size, size, other_size, row);
    set_up(trial);
    if (trial.run()) --wanted;
  }
}

template <class Call>
void try_every_row(void (*set_up)(Trial&)) {
  for (int row = 0; row < std::ssize(table<Call>()); ++row) {
    if ((table<Call>()[row].needs & in_shared_memory) != 0) continue;  // See shm_test.cpp.
    CAPTURE(table<Call>()[row].name);
    const int fewest = (table<Call>()[row].needs & two_levels) != 0 ? 3 : 1;
    for (int size = fewest; size <= 9; ++size) try_out(set_up, size, 0, row, 24);
    try_out(set_up, 37, 0, row, 2);
  }
  if constexpr (!std::is_same_v<Call, Scan>) {
    for (const int size : {1, 2, 5, 11}) {
      for (const int other_size : {1, 3, 4}) try_out(set_up, size, other_size, selected, 6);
    }
  }
}

TEST_CASE("every barrier ends") { try_every_row<Barrier>(barrier); }
TEST_CASE("every broadcast is right") { try_every_row<Bcast>(bcast); }
TEST_CASE("every gather is right") { try_every_row<Gather>(rooted<Gather>); }
TEST_CASE("every scatter is right") { try_every_row<Scatter>(rooted<Scatter>); }
TEST_CASE("every allgather is right") { try_every_row<Allgather>(allgather); }
TEST_CASE("every alltoall is right") { try_every_row<Alltoall>(alltoall); }
TEST_CASE("every reduce is right") { try_every_row<Reduce>(reduce); }
TEST_CASE("every allreduce is right") { try_every_row<Allreduce>(allreduce); }
TEST_CASE("every reduce-scatter is right") { try_every_row<ReduceScatter>(reduce_scatter); }
TEST_CASE("every scan is right") { try_every_row<Scan>(scan); }

TEST_CASE("reductions of several segments are right, however short the last one is") {
  constexpr Count elements_in_64_kib = (64 << 10) / sizeof(Words::value_type) / 2;
  const int size = GENERATE(2, 3, 5, 7);
  const auto set_up = GENERATE(as<void (*)(Trial&)>(), reduce, allreduce);
  for (unsigned seed = 0; seed < 8; ++seed) {
    CAPTURE(size, seed);
    Trial trial(seed * 100 + size, size, 0, selected);
    trial.least_count = elements_in_64_kib * size * (seed % 2 == 0 ? 4 : 3) / 2;
    set_up(trial);
    REQUIRE(trial.run());
  }
}

TEST_CASE("an alltoall in place stages large blocks in several rounds") {
  constexpr int size = 4;
  Trial trial(1, size, 0, selected);
  std::vector<Trial::BlockSet> all;
  for (int p = 0; p < size; ++p) {
    std::vector<Count> counts;
    for (int peer = 0; peer < size; ++peer) counts.push_back(20'000 * (p + peer));
    all.push_back(trial.blocks(counts, true));
  }
  for (int p = 0; p < size; ++p) {
    for (int peer = 0; peer < size; ++peer) all[p][peer].expect(words_of(all[peer][p].data));
    trial.give(p, Alltoall{all[p].blocks, all[p].blocks, true});
  }
  REQUIRE(trial.run());
}

TEST_CASE("on a small torus each block arrives from the opposite direction") {
  const int size = GENERATE(1, 2, 3);
  Trial trial(1, size, 0, selected);
  std::vector<Trial::BlockSet> out;
  for (int p = 0; p < size; ++p) out.push_back(trial.blocks({1, 2, 3, 4, 5, 6}, true));
  for (int p = 0; p < size; ++p) {
    // A periodic dimension of all ranks, a periodic one of one, and an open one of one.
    const std::vector<int> ranks{(p + size - 1) % size, (p + 1) % size, p, p, proc_null, proc_null};
    const Neighbours neighbours{ranks, ranks, true};
    const Trial::BlockSet in = trial.blocks({2, 1, 4, 3, 6, 5}, true);
    for (int i = 0; i < 4; ++i) in[i].expect(words_of(out[ranks[i]][i ^ 1].data));
    trial.give(p, NeighbourExchange{&neighbours, out[p].blocks, in.blocks});
  }
  REQUIRE(trial.run());
}

TEST_CASE("a long allreduce on one host has the same bits on every transport") {
  const int size = GENERATE(2, 3);
  const bool in_place = GENERATE(false, true);
  constexpr int count = 50'000;
  std::array<std::vector<std::vector<double>>, 2> results;
  for (const bool on_network : {false, true}) {
    const Spread spread{nullptr, true, false, on_network};
    std::vector<std::vector<double>> zeros;
    // Which zero a maximum gives shows the order of its operands.
    for (int p = 0; p < size; ++p) zeros.emplace_back(count, p == 0 ? 0.0 : -0.0);
    auto& out = results[on_network ? 1 : 0] = zeros;
    Simulation simulation(size, 0);
    for (int p = 0; p < size; ++p) {
      const Reduction how{&testing::op_of(Builtin::max), &testing::datatype_of(Basic::double_)};
      perform(Subteam(simulation.plan(p), size, p, &spread),
              Allreduce{{how, (in_place ? out : zeros)[p].data(), out[p].data(), count}});
    }
    Random random(1);
    simulation.run(random);
  }
  CHECK(std::memcmp(results[0][0].data(), results[1][0].data(), count * sizeof(double)) == 0);
}

TEST_CASE("an allreduce gives every rank the same bits, whatever the timing") {
  const int size = GENERATE(range(2, 10));
  const int row = GENERATE(range(0, static_cast<int>(table<Allreduce>().size())));
  const Builtin builtin = GENERATE(Builtin::sum, Builtin::max);
  std::vector<std::uint64_t> ids(size);
  for (int p = 0; p < size; ++p) ids[p] = p % 2;
  const Spread spread = Spread::of(ids);
  if (!spread.hosts && (table<Allreduce>()[row].needs & two_levels) != 0) return;
  if ((table<Allreduce>()[row].needs & in_shared_memory) != 0) return;

  constexpr int count = 30;
  std::optional<Words> first;
  for (const unsigned timing : {1, 2, 3}) {
    Random random(0);
    std::vector<std::array<double, count>> values(size);
    Simulation simulation(size, 0);
    for (int p = 0; p < size; ++p) {
      for (double& value : values[p])
        value = std::ldexp(below(random, 999) - 499.3, below(random, 60));
      values[p][0] = p % 2 == 0 ? 0.0 : -0.0;
      values[p][1] = std::bit_cast<double>(0x7ff8000000000001ULL + p);
      const Reduction how{&testing::op_of(builtin), &testing::datatype_of(Basic::double_)};
      table<Allreduce>()[row].algorithm(Subteam(simulation.plan(p), size, p, &spread),
                                        {{how, values[p].data(), values[p].data(), count}});
    }
    random.seed(timing);
    simulation.run(random);
    for (const auto& result : values) {
      const Words bits = words_of(raw_bytes(result.data(), sizeof result));
      if (!first) first = bits;
      REQUIRE(bits == *first);
    }
  }
}

}  // namespace
}  // namespace weft::coll::test
