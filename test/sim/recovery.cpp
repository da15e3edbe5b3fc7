// Recovery over real engines. A rank that dies is simply polled no more.

#include "core/coll/recovery/recovery.hpp"

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "core/transport/failure_detector.hpp"
#include "test/sim/deaths.hpp"
#include "test/sim/job.hpp"

namespace weft::sim::deaths {
namespace {

// Tells of each death after a while of its own.
class LateDetector final : public FailureDetector {
 public:
  void tell_some(Dice& dice) {
    if (untold.empty() || !dice.one_in(4)) return;
    std::swap(untold[dice.below(std::ssize(untold))], untold.back());
    news_.push_back({untold.back(), false, "it has died"});
    untold.pop_back();
    has_news_ = true;
  }

  void start() override {}
  int descriptor() const override { return -1; }
  std::vector<Departure> take_news() override {
    has_news_ = false;
    return std::exchange(news_, {});
  }
  void accuse(PeerId /*peer*/) override {}
  void announce_finalize() override {}
  void announce_exit() override {}
  void forget_after_fork() override {}

  std::vector<PeerId> untold;

 private:
  std::vector<Departure> news_;
};

struct KeptOutcome final : AgreementRequest {
  void conclude(Outcome given) override {
    outcome = std::move(given);
    complete();
  }

  Outcome outcome;
};

using Survivors = AgreementRequest::Survivors;

// One rank's program: transfers that only a revocation can end, an agreement, a shrink, and an
// agreement on the result.
class Survivor {
 public:
  explicit Survivor(Engine& engine)
      : context(engine.open_context()),
        engine_(engine),
        recovery_(engine, [this](const Context& asked) {
          return &asked == context.get() ? membership_ : std::nullopt;
        }) {
    auto own = std::make_unique<LateDetector>();
    detector = own.get();
    engine.add(std::move(own));
  }

  void join(const Survivors& local, const Survivors& remote, bool is_first, int radix) {
    const int rank = static_cast<int>(std::ranges::find(local.peers, engine_.config().self) -
                                      local.peers.begin());
    const auto team_of = [&](const Survivors& group) {
      return Team(context, Lane::user, make_ref<PeerList>(group.peers),
                  make_ref<ContextIds>(group.contexts), rank);
    };
    membership_.emplace(Membership{team_of(local), std::nullopt, is_first, radix});
    if (!remote.peers.empty()) membership_->remote = team_of(remote);
    context->set_members(membership_->local.peers(), team().peers());
    context->note_change();
  }

  // Takes the next step if it can. Returns whether all is over.
  bool go_on() {
    if (stage_ == 0) {
      const int partner = team().rank() % team().size();
      receive.start(team(), (partner + 1) % team().size(), 1, {});
      send.start(team(), (partner + 1) % team().size(), 2, {}, SendMode::synchronous);
      ++stage_;
    } else if (stage_ == 1 && (revokes || !context->failed().empty() || context->revoked())) {
      if (!context->revoked()) recovery_.revoke(*context);
      agree(0);
    } else if (stage_ == 2 && agreements[0].done()) {
      next_ = engine_.open_context();
      agreements[1].new_context = next_->id();
      agree(1);
    } else if (stage_ == 3 && agreements[1].done() && send.done()) {
      recovery_.release(*context);
      context = std::exchange(next_, nullptr);
      const auto& [flag, failure, local, remote] = agreements[1].outcome;
      join(local, remote, remote.peers.empty() || membership_->local_is_first, membership_->radix);
      agree(2);
    } else if (stage_ == 4 && agreements[2].done()) {
      recovery_.release(*context);
      ++stage_;
    }
    return stage_ == 5 && !recovery_.is_closing();
  }

  Ref<Context> context;
  LateDetector* detector = nullptr;
  Receive receive;
  Send send;
  std::array<KeptOutcome, 3> agreements;
  bool revokes = false;
  bool dead = false;
  bool finished = false;

 private:
  const Team& team() const {
    return membership_->remote ? *membership_->remote : membership_->local;
  }
  void agree(int number) {
    agreements.at(number).flag = ~(1 << engine_.config().self % 31);
    recovery_.start(*context, agreements.at(number));
    ++stage_;
  }

  Engine& engine_;
  Ref<Context> next_;
  std::optional<Membership> membership_;
  Recovery recovery_;
  int stage_ = 0;
};

class RecoveringJob {
 public:
  explicit RecoveringJob(std::uint32_t seed) : job_(seed, Job::Failures::tolerated) {
    split_ = dice_.one_in(3) ? dice_.between(1, size() - 1) : size();
    std::array<Survivors, 2> groups;
    for (int rank = 0; rank < size(); ++rank) {
      // So that the ranks' contexts differ.
      if (dice_.one_in(4)) job_.engine(rank).open_context();
      groups.at(side_of(rank)).peers.push_back(rank);
      groups.at(side_of(rank))
          .contexts.push_back(ranks_.emplace_back(job_.engine(rank)).context->id());
    }
    const int radix = dice_.pick({2, 8, 64});
    for (int rank = 0; rank < size(); ++rank)
      ranks_[rank].join(groups.at(side_of(rank)), groups.at(1 - side_of(rank)), side_of(rank) == 0,
                        radix);
    ranks_[dice_.below(size())].revokes = true;
  }

  int run() {
    std::multimap<int, int> victims;  // by turn
    for (int more = dice_.pick({0, 1, 1, 2, std::min(size() - 1, 9)}); more > 0; --more)
      victims.emplace(dice_.below(size() * 60), dice_.one_in(3) ? more - 1 : dice_.below(size()));
    run_ranks(false, victims);
    check();

    // The dead end their requests alone, so that the engines can go.
    const int deaths = static_cast<int>(std::ranges::count(ranks_, true, &Survivor::dead));
    for (int rank = 0; rank < size(); ++rank) {
      for (int other = 0; ranks_[rank].dead && other < size(); ++other) {
        if (other != rank) job_.engine(rank).declare_dead(other, "the run is over");
      }
    }
    run_ranks(true, {});
    job_.settle();
    return deaths;
  }

 private:
  int size() const { return job_.world.ranks; }
  int side_of(int rank) const { return rank < split_ ? 0 : 1; }

  void run_ranks(bool dead, const std::multimap<int, int>& victims) {
    const auto is_busy = [&](const Survivor& each) { return each.dead == dead && !each.finished; };
    for (int turn = 0; turn % size() != 0 || std::ranges::any_of(ranks_, is_busy); ++turn) {
      expect(turn < size() * 20000, "recovery does not end");
      for (auto [next, end] = victims.equal_range(turn); next != end; ++next) kill(next->second);
      const int rank = dice_.below(size());
      Survivor& survivor = ranks_[rank];
      if (survivor.dead != dead) continue;
      survivor.detector->tell_some(dice_);
      job_.turn(rank);
      survivor.finished = survivor.go_on();
    }
  }

  void kill(int victim) {
    if (std::ranges::count(ranks_, false, &Survivor::dead) == 1) return;
    if (std::exchange(ranks_[victim].dead, true)) return;
    for (int rank = 0; rank < size(); ++rank) {
      if (rank != victim) ranks_[rank].detector->untold.push_back(victim);
    }
  }

  void check() const {
    std::array<const Survivor*, 2> first{};  // of each group
    for (int rank = 0; rank < size(); ++rank) {
      const Survivor& own = ranks_[rank];
      if (own.dead) continue;
      expect(own.receive.done() && own.receive.error() != nullptr && own.send.error() != nullptr,
             "a transfer of rank {} has not failed", rank);
      const Survivor*& like = first.at(side_of(rank));
      if (like == nullptr) like = &own;
      for (std::size_t number = 0; number < own.agreements.size(); ++number) {
        const AgreementRequest::Outcome& one = own.agreements.at(number).outcome;
        const AgreementRequest::Outcome& other = like->agreements.at(number).outcome;
        expect(one.flag == other.flag && one.failure.has_value() == other.failure.has_value() &&
                   one.local.peers == other.local.peers &&
                   one.local.contexts == other.local.contexts &&
                   one.remote.peers == other.remote.peers,
               "rank {} differs from its group in agreement {}", rank, number);
      }
      expect(std::ranges::count(own.agreements[1].outcome.local.peers, rank) == 1,
             "the shrink has left out rank {}", rank);
    }
    for (int rank = 0; rank < size(); ++rank) {
      const Survivor* reader = first.at(split_ == size() ? 0 : 1 - side_of(rank));
      if (ranks_[rank].dead || reader == nullptr) continue;
      expect((reader->agreements[0].outcome.flag & 1 << rank % 31) == 0,
             "rank {}'s flag is left out", rank);
    }
    if (first[0] == nullptr || first[1] == nullptr) return;
    expect(
        first[0]->agreements[1].outcome.local.peers == first[1]->agreements[1].outcome.remote.peers,
        "the two groups have shrunk differently");
  }

  Job job_;
  Dice& dice_ = job_.world.dice;
  int split_ = 0;  // the size of the first group
  std::deque<Survivor> ranks_;
};

}  // namespace

int recover_over_engines(std::uint32_t seed) { return RecoveringJob(seed).run(); }

}  // namespace weft::sim::deaths
