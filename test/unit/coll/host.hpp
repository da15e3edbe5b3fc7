#pragma once

#include <semaphore.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <random>
#include <thread>

#include "core/coll/collectives.hpp"
#include "core/coll/runner.hpp"
#include "core/coll/shm/provider.hpp"
#include "core/coll/shm/shm_team.hpp"

namespace weft::coll::test {

// The ranks of a made-up host in their shared memory, on one real engine. Each is a thread, but one
// runs at a time: it gives way when it polls, and by chance when it touches the memory. So one seed
// gives one order of events.
class Host final : private shm::Observer {
 public:
  using Watcher = std::function<void(int rank, Count offset, Count bytes, Access access)>;

  Host(int size, Count stage_bytes, unsigned seed = 1) : random_(seed) {
    engine_.add(std::make_unique<Switch>(*this));
    std::vector<Ref<Context>> contexts;
    std::vector<ContextId> ids;
    for (int rank = 0; rank < size; ++rank) {
      ids.push_back(contexts.emplace_back(engine_.open_context())->id());
    }
    const auto peers = make_ref<PeerList>(std::vector<PeerId>(size, 0));
    const auto shared_ids = make_ref<ContextIds>(ids);
    const shm::Layout layout(size, stage_bytes, false);
    const auto bytes = static_cast<std::size_t>(layout.size());
    const Descriptor memory = make_shared_memory("test", bytes);
    for (int rank = 0; rank < size; ++rank) {
      contexts[rank]->set_members(peers, peers);
      ranks_.emplace_back(Team(contexts[rank], Lane::collective, peers, shared_ids, rank), layout,
                          Mapping(memory, 0, bytes), static_cast<shm::Observer*>(this));
    }
  }

  int size() const { return static_cast<int>(ranks_.size()); }
  Count shared_bytes() const { return ranks_.front().provider.team().layout().size(); }
  void follow(const std::vector<shm::Place>& places) {
    for (Rank& rank : ranks_) rank.provider.team().follow(places);
  }

  // The running rank dies, once the others have had time to wait for it.
  void die() {
    for (int turn = 0; turn < 20; ++turn) give_way();
    const Loss loss{{ErrorClass::proc_aborted, "it has died"}, false};
    for (Rank& rank : ranks_) rank.team.context().note_loss(0, loss);
  }

  // Runs `body(rank)` on every rank.
  void run(const std::function<void(int)>& body) {
    std::vector<std::jthread> threads;
    for (int rank = 0; rank < size(); ++rank) {
      running_.push_back(rank);
      threads.emplace_back([&, rank] {
        sem_wait(&ranks_[rank].turn);
        body(rank);
        std::erase(running_, rank);
        if (!running_.empty()) pass_turn();
      });
    }
    pass_turn();
  }

  // A blocking call of the running rank. Returns its error.
  std::optional<ErrorClass> call(const std::function<void(const Subteam&)>& operation) try {
    Rank& own = ranks_[current_];
    own.provider.set_tag(++own.tag);
    Runner runner({Route{&own.team, own.tag}, Route{}});
    operation(Subteam(runner, size(), current_, &spread_, 0, &own.provider));
    const auto error = runner.take_error();
    return error ? std::optional(error->error_class()) : std::nullopt;
  } catch (const Error& error) {
    return error.error_class();
  }

  // With one, the ranks take their turns in order, which is quicker.
  Watcher watcher;

 private:
  struct Rank {
    Rank(Team given, const shm::Layout& layout, Mapping memory, shm::Observer* observer)
        : team(std::move(given)),
          provider(team, std::make_unique<shm::ShmTeam>(team, std::span<const int>(), layout,
                                                        std::move(memory), observer)) {
      sem_init(&turn, 0, 0);
    }

    Team team;
    shm::Provider provider;
    sem_t turn{};
    int tag = 0;
  };

  struct Switch final : Transport {
    explicit Switch(Host& owner) : host(owner) {}
    std::string_view name() const override { return "switch"; }
    void start(Sink& /*sink*/) override {}
    Link* connect(PeerId /*peer*/) override { return nullptr; }
    bool poll(PollDepth /*depth*/) override {
      // A rank that lingers polls a few times, and must not always be released by then.
      if (!host.running_.empty() && (host.watcher || host.random_() % 8 == 0)) host.give_way();
      return false;
    }
    bool drained() override { return true; }
    int begin_sleep() override { return -1; }
    void end_sleep() override {}
    Host& host;
  };

  void note(Count offset, Count bytes, Access access) override {
    if (watcher) return watcher(current_, offset, bytes, access);
    if (random_() % 16 == 0) give_way();
  }
  void pass_turn() {
    const auto next =
        watcher ? std::ranges::upper_bound(running_, current_) - running_.begin() : random_();
    current_ = running_[next % running_.size()];
    sem_post(&ranks_[current_].turn);
  }
  void give_way() {
    sem_t& own = ranks_[current_].turn;
    pass_turn();
    sem_wait(&own);
  }

  std::mt19937 random_;
  EngineLock lock_;
  // Time stands still, so nobody sleeps.
  Engine engine_{{.now = [] { return Clock::time_point(); }}, lock_};
  Spread spread_{nullptr, true};
  std::deque<Rank> ranks_;
  std::vector<int> running_;
  int current_ = 0;
};

// Two packages, each with so many NUMA nodes of so many L3 caches, filled evenly.
struct Machine {
  enum class Binding : bool { by_core, by_package };

  std::vector<shm::Place> places(int ranks, Binding binding) const {
    std::vector<shm::Place> all;
    for (int rank = 0; rank < ranks; ++rank) {
      const int core = binding == Binding::by_core ? rank : rank / 2 + rank % 2 * ((ranks + 1) / 2);
      const int cache = core * caches() / ranks;
      all.push_back({cache / caches_in_node / nodes_in_package, cache / caches_in_node, cache});
    }
    return all;
  }
  int nodes() const { return 2 * nodes_in_package; }
  int caches() const { return nodes() * caches_in_node; }

  int nodes_in_package;
  int caches_in_node;
};

}  // namespace weft::coll::test
