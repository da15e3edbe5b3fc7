#include "test/sim/job.hpp"

namespace weft::sim {
namespace {

using namespace std::chrono_literals;

Clock::time_point virtual_time;

}  // namespace

// Reaches nobody. Its polls are the moments at which the rest of the job runs beside a blocked
// rank.
class Job::Interleaver final : public Transport {
 public:
  Interleaver(Job& job, int rank) : job_(job), rank_(rank) {}

  std::string_view name() const override { return "interleaver"; }
  void start(Sink& /*sink*/) override {}
  Link* connect(PeerId /*peer*/) override { return nullptr; }
  bool drained() override { return true; }
  int begin_sleep() override { return -1; }
  void end_sleep() override {}

  bool poll(PollDepth /*depth*/) override {
    if (job_.blocked_ != rank_) return false;
    expect(--job_.polls_left_ > 0, "a blocking call of rank {} does not return", rank_);
    // A long wait is for credit, which comes with time. It would really sleep if nothing moved.
    const bool is_long = job_.polls_left_ % 64 == 0;
    if (is_long) virtual_time += 100ms;
    (*job_.meanwhile_)();
    return is_long;
  }

 private:
  Job& job_;
  int rank_;
};

Job::Job(std::uint32_t seed, Failures failures) : world{.dice = Dice(seed)} {
  Dice& dice = world.dice;
  virtual_time = Clock::time_point(1h);
  world.ranks = dice.between(2, dice.one_in(16) ? 64 : dice.pick({2, 4, 8}));
  if (failures == Failures::tolerated && seed % 100 == 99)
    world.ranks = 256 - (static_cast<int>(seed / 100) % 4 * 50);
  world.ranks_per_host = dice.pick({1, 1, dice.between(1, world.ranks), world.ranks});
  limits.eager = dice.pick<Count>({64, 300, 1500});
  limits.first_allowance = charge_for(limits.eager) * dice.pick({2, 8, 100});
  limits.credit_batch = limits.first_allowance / 4;
  limits.first_budget = limits.budget_each_second = limits.first_allowance * dice.pick({1, 100});
  limits.stalls_before_copying = dice.pick({1, 5, 200});
  limits.longest_whole = dice.pick<Count>({250, 2000, 1 << 20});
  limits.piece = dice.pick<Count>({24, 150, 1 << 20});
  limits.highest_label_number = dice.pick({0, 3, 255});

  links_ = std::make_unique<Links>(world);
  if (!dice.one_in(3)) fabric_ = std::make_unique<Fabric>(world, limits);
  const int ranks_per_core = dice.one_in(8) ? 2 : 1;
  for (int rank = 0; rank < world.ranks; ++rank) {
    Engine& engine = *engines_.emplace_back(
        std::make_unique<Engine>(EngineConfig{.self = static_cast<PeerId>(rank),
                                              .ranks_per_core = ranks_per_core,
                                              .peer_timeout = 1000h,
                                              .tolerates_failures = failures == Failures::tolerated,
                                              .now = [] { return virtual_time += 20us; },
                                              .limits = limits},
                                 locks_.emplace_back()));
    engine.add(std::make_unique<Interleaver>(*this, rank));
    engine.add(links_->rings(rank));
    if (fabric_) {
      engine.add(std::make_unique<Provider>(*fabric_, rank));
    } else {
      engine.add(links_->streams(rank));
    }
  }
}

void Job::turn(int rank) {
  if (world.dice.one_in(100)) virtual_time += world.dice.pick({20ms, 1200ms});
  if (world.dice.one_in(4)) return poll(engine(rank));
  engine(rank).progress(PollDepth::quick);
}

void Job::settle() {
  world.calm = true;
  // A receiver that polls needs two pauses to notice that a sender starves.
  for (int pauses = 0, rounds = 0; pauses < 3; ++rounds) {
    expect(rounds < 100000, "the job never comes to rest");
    const std::uint64_t before = world.events;
    bool moved = false;
    for (const auto& each : engines_) {
      poll(*each);
      moved |= each->progress(PollDepth::thorough);
    }
    pauses = moved || world.events != before ? 0 : pauses + 1;
    if (pauses > 0) virtual_time += 1100ms;
  }
  world.calm = false;
}

void Job::block(int rank, const std::function<void()>& call,
                const std::function<void()>& meanwhile) {
  blocked_ = rank;
  meanwhile_ = &meanwhile;
  polls_left_ = 1000000;
  call();
  blocked_ = -1;
}

void Job::check_nothing_moves() {
  for (bool claimed = true; claimed; settle()) {
    claimed = false;
    for (const auto& each : engines_) claimed |= each->claim_all();
  }
  Census sum;
  for (const auto& each : engines_) {
    expect(each->is_idle(), "rank {} has work left", each->config().self);
    sum.in_flight += each->census().in_flight;
    sum.unconfirmed += each->census().unconfirmed;
  }
  expect(world.victim >= 0 || (sum.in_flight == 0 && sum.unconfirmed <= 0),
         "the counts leave {} in flight and {} unconfirmed", sum.in_flight, sum.unconfirmed);
}

void Job::check_end() {
  world.ending = true;
  check_nothing_moves();
  for (int from = 0; from < world.ranks; ++from) {
    expect(engine(from).census().open_sends == 0, "rank {} has sends left", from);
    for (int to = 0; to < world.ranks; ++to) {
      const Endpoint* sender = engine(from).endpoint(to);
      const Endpoint* receiver = engine(to).endpoint(from);
      if (world.is_cut(from, to) || sender == nullptr || sender->traffic.sent.messages == 0 ||
          receiver == nullptr) {
        continue;
      }
      const Count unspent = sender->credit.available() + receiver->credit.owed();
      expect(unspent == receiver->credit.allowance(), "rank {} has {} of its {} credit at rank {}",
             from, unspent, receiver->credit.allowance(), to);
    }
  }
  const int leaver = world.dice.below(world.ranks);
  if (world.victim >= 0) return;
  block(
      leaver, [&] { engine(leaver).leave(Leaving::alone, true); },
      [&] { turn((leaver + world.dice.between(1, world.ranks - 1)) % world.ranks); });
  expect(engine(leaver).census().receipts_awaited == 0, "rank {} left too early", leaver);
  settle();
}

}  // namespace weft::sim
