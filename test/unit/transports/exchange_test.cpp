// A job's start under a cluster's launcher, with a thread for each rank. The launcher is a store
// that counts requests. The rest is real: local sockets, shared tables, and the leaders' tree on
// loopback.

#include <malloc.h>
#include <sys/eventfd.h>
#include <sys/resource.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <deque>
#include <map>
#include <mutex>
#include <thread>

#include "core/base/error.hpp"
#include "core/runtime/job.hpp"
#include "core/runtime/launchers/host_exchange.hpp"
#include "core/runtime/modex.hpp"
#include "test/unit/transports/rig.hpp"
#include "transports/tcp/leader_tree.hpp"

namespace weft::test {
namespace {

struct StoreServer {
  struct Fence {
    Descriptor over{eventfd(0, EFD_CLOEXEC)};
    int arrived = 0;
  };

  int size = 0;
  std::mutex mutex{};
  std::map<std::pair<int, std::string>, std::pair<std::string, std::size_t>> values{};  // and fence
  std::deque<Fence> fences{};
  std::size_t puts = 0;
  std::size_t gets = 0;
  std::size_t bytes = 0;
};

class SimulatedLauncher final : public Launcher, Store {
 public:
  SimulatedLauncher(StoreServer& server, const HostExchange::Rank& self, const MakeLeaderTree& tree)
      : server_(server), placement_{.rank = self.rank, .size = self.job_size} {
    hosts = exchange_.emplace(static_cast<Store&>(*this), self, tree).locate_ranks();
    key = exchange_->key();
    placement_.job = exchange_->job();
  }

  std::string_view name() const override { return "simulated"; }
  const Placement& placement() const override { return placement_; }
  RecordTable exchange(RecordTable::Bytes record, const Meanwhile& meanwhile) override {
    RecordTable table = exchange_->exchange(record, meanwhile);
    largest_table = std::max(largest_table, table.block().size());
    return table;
  }
  void end_exchanges() override { exchange_.reset(); }
  void set_active(bool) override {}
  [[noreturn]] void abort(int, std::string_view) override { std::abort(); }
  int lifeline() const override { return -1; }

  std::size_t largest_table = 0;

 private:
  void put(const std::string& name, std::string_view value) override {
    const std::lock_guard lock(server_.mutex);
    ++server_.puts;
    server_.bytes += value.size();
    server_.values[{placement_.rank, name}] = {std::string(value), fences_};
  }
  int begin_fence() override {
    const std::lock_guard lock(server_.mutex);
    if (server_.fences.size() == fences_) server_.fences.emplace_back();
    StoreServer::Fence& fence = server_.fences[fences_];
    if (++fence.arrived == server_.size) eventfd_write(fence.over.get(), 1);
    return fence_ = fence.over.get();
  }
  void end_fence() override {
    StartupWait{}.first_ready({{fence_, POLLIN, 0}});
    ++fences_;
  }
  std::string get(int rank, const std::string& name) override {
    const std::lock_guard lock(server_.mutex);
    const auto& [value, fence] = server_.values.at({rank, name});
    if (fence >= fences_) throw std::logic_error("a get comes before its fence");
    ++server_.gets;
    server_.bytes += value.size();
    return value;
  }

  StoreServer& server_;
  Placement placement_;
  std::size_t fences_ = 0;
  int fence_ = -1;
  std::optional<HostExchange> exchange_;
};

MakeLeaderTree tree_on_loopback(std::chrono::milliseconds patience = std::chrono::seconds(100)) {
  return [patience](const HostLeader& leader) {
    return make_tcp_leader_tree_with(leader, {"127.0.0.1", std::chrono::seconds(100)}, patience);
  };
}

struct SimulatedJob {
  struct Member {
    Modex modex;
    std::unique_ptr<Job> job;
    std::size_t table_bytes = 0;
    std::string verdicts;
  };

  // Each rank publishes a value, and the last third of them then object.
  void start() {
    server.size = size;
    members.resize(size);
    std::vector<std::jthread> threads;
    for (int rank = 0; rank < size; ++rank) {
      threads.emplace_back([this, rank] {
        Member& own = members[rank];
        auto launcher = std::make_unique<SimulatedLauncher>(
            server, HostExchange::Rank{rank, size, host_of(rank)}, make_tree);
        const SimulatedLauncher& counts = *launcher;
        own.job = std::make_unique<Job>(std::move(launcher), own.modex);
        own.modex.put(Space::user, "value", value_of(rank));
        own.job->exchange();
        own.verdicts = own.job->agree(rank >= size * 2 / 3 ? std::to_string(rank) : "");
        own.verdicts += own.job->agree("");
        own.job->end_start_up();
        own.table_bytes = counts.largest_table + counts.hosts.block().size();
      });
    }
  }

  // What one rank believes of another.
  bool knows(int rank, int other) {
    const Job& job = *members[rank].job;
    const auto value = members[rank].modex.get(other, Space::user, "value");
    return value && std::ranges::equal(*value, value_of(other)) &&
           job.host_of(other) == host_of(other) &&
           job.secret_of(other) == members[other].job->secret() &&
           job.placement().job == members[other].job->placement().job &&
           std::ranges::count(job.local_peers(), other) == (host_of(other) == host_of(rank)) &&
           members[rank].verdicts == std::to_string(size * 2 / 3);
  }

  int wrong_pairs(int stride) {
    int wrong = 0;
    for (int rank = 0; rank < size; ++rank) {
      for (int other = rank * 7 % stride; other < size; other += stride)
        wrong += !knows(rank, other);
    }
    return wrong;
  }

  int size;
  std::function<HostId(int)> host_of;
  MakeLeaderTree make_tree = tree_on_loopback();
  std::function<Bytes(int)> value_of = [](int rank) { return pattern(200, rank); };
  StoreServer server{};
  std::deque<Member> members{};
};

TEST_CASE("every rank learns the hosts, the records and the first objection", "[exchange]") {
  const auto [size, hosts] = GENERATE(std::pair{1, 1}, std::pair{5, 1}, std::pair{2, 2},
                                      std::pair{7, 3}, std::pair{13, 13}, std::pair{40, 12});
  const bool has_tree = GENERATE(true, false);
  CAPTURE(size, hosts, has_tree);
  SimulatedJob job{size, [count = hosts](int rank) { return 1000 - (rank % count); }};
  if (!has_tree) job.make_tree = {};
  // Rank 3's value takes several local messages, and several pieces of a broadcast.
  job.value_of = [](int rank) { return pattern(rank == 3 ? 300'000 : rank, rank); };
  job.start();
  CHECK(job.wrong_pairs(size < 20 ? 1 : 5) == 0);
  CHECK(job.members.back().job->hosts().count() == hosts);
  CHECK((job.server.puts <= 2) == (has_tree || hosts == 1));
}

class LateLeader final : public LeaderTree {
 public:
  explicit LateLeader(std::unique_ptr<LeaderTree> tree) : tree_(std::move(tree)) {}
  std::string address() const override { return tree_->address(); }
  void connect(std::string_view root, int lifeline) override {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    tree_->connect(root, lifeline);
  }
  void gather(Bytes& bytes, const StartupWait& wait) override { tree_->gather(bytes, wait); }
  void broadcast(Bytes& bytes, const StartupWait& wait) override { tree_->broadcast(bytes, wait); }

 private:
  std::unique_ptr<LeaderTree> tree_;
};

TEST_CASE("all hosts turn to the launcher if one cannot join the tree", "[exchange]") {
  using namespace std::chrono_literals;
  const int odd_one = GENERATE(0, 2, 8);
  const bool gives_up_early = GENERATE(false, true);
  CAPTURE(odd_one, gives_up_early);
  SimulatedJob job{9, [](int rank) { return rank; }};
  job.make_tree = [=](const HostLeader& leader) {
    // It has called the root, but is gone when its parent calls, since rank 5 is late.
    if (leader.name.rank == odd_one && gives_up_early) return tree_on_loopback(20ms)(leader);
    if (leader.name.rank == odd_one) throw Error(ErrorClass::other, "this host has no network");
    auto tree = tree_on_loopback(400ms)(leader);
    if (leader.name.rank == 5) tree = std::make_unique<LateLeader>(std::move(tree));
    return tree;
  };
  job.start();
  CHECK(job.wrong_pairs(1) == 0);
  // On a busy machine the impatient one may itself be late, and so find the tree ready.
  CHECK((job.server.puts > 2 || gives_up_early));
}

std::size_t heap_in_use() { return mallinfo2().uordblks + mallinfo2().hblkhd; }

TEST_CASE("4,096 ranks ask little of the launcher, and keep little", "[exchange at scale]") {
  constexpr int size = 4096;
  constexpr int hosts = 512;
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  limit.rlim_cur = limit.rlim_max;
  setrlimit(RLIMIT_NOFILE, &limit);
  REQUIRE(limit.rlim_cur >= 4 * size);

  const std::size_t before = heap_in_use();
  SimulatedJob job{size, [](int rank) { return rank / (size / hosts); }};
  job.start();
  const std::size_t heap = (heap_in_use() - before) / size;
  const std::size_t table = job.members.back().table_bytes;
  WARN(text("{} hosts: {} puts, {} gets, {} fences, {} bytes; {} bytes in a rank, {} in a host",
            hosts, job.server.puts, job.server.gets, job.server.fences.size(), job.server.bytes,
            heap, table));
  CHECK(job.server.puts == 2);
  CHECK(job.server.gets <= std::size_t(size + hosts));
  CHECK(job.server.fences.size() <= 3);
  CHECK(job.server.bytes <= 64 * size);
  // Less than a byte for each rank of the job.
  CHECK(heap <= size);
  CHECK(table <= 400 * size);
  CHECK(job.wrong_pairs(size / 2) == 0);
}

}  // namespace
}  // namespace weft::test
