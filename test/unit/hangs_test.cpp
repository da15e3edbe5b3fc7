// The protocols that find and report a hang, for thousands of ranks in one process.

#include <catch2/catch.hpp>
#include <deque>
#include <map>
#include <random>

#include "core/watch/deadlock_detector.hpp"
#include "core/watch/report_collector.hpp"
#include "core/watch/report_writer.hpp"
#include "datatypes/text.hpp"

namespace weft {
namespace {

using namespace std::chrono_literals;
using Lines = std::vector<std::string>;

// Virtual time, in which whatever is sent may overtake anything else.
class Timeline {
 public:
  explicit Timeline(unsigned seed) : dice_(seed) {}

  unsigned below(unsigned bound) { return dice_() % bound; }
  Clock::duration up_to(std::chrono::microseconds most) {
    return std::chrono::microseconds(below(static_cast<unsigned>(most.count())));
  }
  void after(Clock::duration delay, std::function<void()> event) {
    events_.emplace(now + delay, std::move(event));
  }
  void run_until(const std::function<bool()>& over) {
    while (!events_.empty() && !over()) {
      const auto next = events_.extract(events_.begin());
      now = next.key();
      next.mapped()();
    }
  }

  Clock::time_point now;

 private:
  std::mt19937 dice_;
  std::multimap<Clock::time_point, std::function<void()>> events_;
};

// A job that passes a few tokens about until they are used up, and is deadlocked from then on.
// Most of the time every rank is blocked, and only the counts show the token that is in flight.
class TokenJob {
 public:
  TokenJob(PeerId size, unsigned seed, std::chrono::microseconds signal_delay)
      : time(seed), signal_delay_(signal_delay), hops_left_(4 + time.below(20)) {
    for (PeerId rank = 0; rank < size; ++rank) {
      ranks_.push_back(
          {{RankTree{rank, size}, [this](PeerId to, Signal words) { signal(to, words); }}});
      time.after(time.up_to(100ms), [this, rank] { tick(rank); });
    }
    for (unsigned tokens = 1 + time.below(3); tokens > 0; --tokens) send(time.below(size));
  }

  Timeline time;
  std::optional<Clock::time_point> deadlocked_at;
  std::optional<Clock::time_point> proved_at;
  int probes = 0;

 private:
  struct Rank {
    DeadlockDetector detector;
    Activity activity{};
    int computing = 0;
    bool stopped = false;  // as by a debugger
  };

  void signal(PeerId to, Signal words) {
    probes += words.kind == signals::probe && to == 1 ? 1 : 0;
    time.after(time.up_to(signal_delay_), [this, to, words] {
      ranks_[to].detector.hear(words);
      inspect(to);
    });
  }

  void send(PeerId from) {
    ++tokens_;
    ++ranks_[from].activity.sent;
    ++ranks_[from].activity.in_flight;
    // Some arrive between the two waves, and some outlast whole rounds.
    const auto to = time.below(static_cast<unsigned>(ranks_.size()));
    time.after(time.up_to(time.below(2) == 0 ? 4s : signal_delay_), [this, to] {
      ranks_[to].stopped = time.below(8) == 0;
      time.after(ranks_[to].stopped ? time.up_to(3s) : 0s, [this, to] { arrive(to); });
    });
  }

  // A message ends the wait, or else moves a collective on within it.
  void arrive(PeerId at) {
    Rank& rank = ranks_[at];
    rank.stopped = false;
    --rank.activity.in_flight;
    if (time.below(2) == 0) return pass_on(at);
    ++rank.activity.ended_waits;
    ++rank.computing;
    time.after(time.up_to(time.below(2) == 0 ? 2s : 1ms), [this, at] {
      --ranks_[at].computing;
      pass_on(at);
    });
  }

  void pass_on(PeerId at) {
    for (unsigned copies = 1 + (time.below(4) / 3); copies > 0 && hops_left_ > 0; --copies) {
      --hops_left_;
      send(at);
    }
    if (--tokens_ == 0) deadlocked_at = time.now;
  }

  void inspect(PeerId at) {
    Rank& rank = ranks_[at];
    if (rank.computing > 0 || rank.stopped) return;
    rank.detector.observe(rank.activity, time.now);
    if (rank.detector.advance(time.now)) proved_at = time.now;
  }

  // A large job is inspected more rarely than a real one, to keep the test quick.
  void tick(PeerId at) {
    inspect(at);
    time.after(ranks_.size() > 1000 ? 700ms : 100ms, [this, at] { tick(at); });
  }

  std::deque<Rank> ranks_;
  std::chrono::microseconds signal_delay_;
  unsigned hops_left_;
  int tokens_ = 0;  // in flight, or at work in a rank
};

// Returns how many rounds came to nothing.
int check_detection(PeerId size, unsigned seed, std::chrono::microseconds signal_delay) {
  CAPTURE(size, seed);
  TokenJob job(size, seed, signal_delay);
  job.time.run_until([&] {
    return job.proved_at || (job.deadlocked_at && job.time.now > *job.deadlocked_at + 10s);
  });
  REQUIRE(job.deadlocked_at);  // never wrong
  REQUIRE(job.proved_at);      // always found, in ten seconds
  return job.probes - 1;
}

TEST_CASE("a deadlock is always found, and only once there is one") {
  int refuted = 0;
  for (unsigned seed = 0; seed < 1500; ++seed)
    refuted += check_detection(2 + seed % 7, seed, 600ms);
  CHECK(refuted > 1500);
  check_detection(1, 0, 1ms);
  check_detection(333, 0, 50ms);
  for (unsigned seed = 0; seed < 3; ++seed) CHECK(check_detection(4096, seed, 50ms) > 0);
}

using Reporter = std::function<std::optional<HangReport>(int rank)>;

// Collects the reports of the ranks that have one. Those without are computing.
class CollectingJob {
 public:
  CollectingJob(PeerId size, HangCause cause, Reporter reporter)
      : cause_(cause), reporter_(std::move(reporter)) {
    for (PeerId rank = 0; rank < size; ++rank) ranks_.emplace_back(*this, RankTree{rank, size});
    for (PeerId rank = 0; rank < (cause == HangCause::deadlock ? 1 : size); ++rank)
      time_.after(time_.up_to(300ms), [this, rank] { ranks_[rank].tick(); });
    time_.run_until([&] { return time_.now > Clock::time_point(10s); });
  }

  std::vector<HangReport> printed;
  std::size_t most_reports_taken = 0;

 private:
  struct Rank final : ReportCollector::Network {
    Rank(CollectingJob& of, RankTree place) : job(of), tree(place) {}

    bool takes_part() {
      if (collector) return true;
      auto own = job.reporter_(static_cast<int>(tree.self));
      if (!own) return false;
      collector.emplace(tree, *this, job.cause_, job.time_.now).add(std::move(*own));
      return true;
    }
    void advance() {
      if (auto report = collector->advance(job.time_.now)) job.printed.push_back(*report);
    }
    void tick() {
      if (!takes_part()) return;
      advance();
      if (!collector->is_done()) job.time_.after(100ms, [this] { tick(); });
    }
    void deliver(PeerId to, const std::function<void(Rank&)>& arrival) const {
      job.time_.after(job.time_.up_to(20ms), [&other = job.ranks_[to], arrival] {
        if (!other.takes_part()) return;
        arrival(other);
        other.advance();
      });
    }
    void signal(PeerId to, Signal words) override {
      deliver(to, [from = tree.self, words](Rank& other) { other.collector->hear(from, words); });
    }
    void send_report(PeerId to, const HangReport& report) override {
      deliver(to, [bytes = report.encode()](Rank& other) {
        other.collector->add(HangReport::decode(bytes));
        other.job.most_reports_taken = std::max(other.job.most_reports_taken, ++other.taken);
      });
    }

    CollectingJob& job;
    RankTree tree;
    std::optional<ReportCollector> collector;
    std::size_t taken = 0;
  };

  Timeline time_{7};
  HangCause cause_;
  Reporter reporter_;
  std::deque<Rank> ranks_;
};

constexpr int large = 4096;

HangReport waiting(int rank, const char* call, int peer, int tag = 7, int first_of_comm = 0) {
  const PeerPattern pattern{peer - first_of_comm, peer, (peer - rank + large) % large,
                            first_of_comm != 0, call == std::string_view("MPI_Barrier")};
  const ReportLine line{text("waits for {{}} with tag {}", tag), pattern};
  return {large, {{{rank}, 1000 + rank, text("h{}", rank / 64), {call, "", 0}, {line}}}};
}

Lines deadlock_report(const Reporter& reporter) {
  const CollectingJob job(large, HangCause::deadlock, reporter);
  REQUIRE(job.printed.size() == 1);
  CHECK(job.printed[0].rank_count() == large);
  CHECK(job.most_reports_taken == 12);
  return write_report(job.printed[0], HangCause::deadlock);
}

TEST_CASE("ranks that wait alike are listed together, and the odd one apart") {
  CHECK(deadlock_report([](int rank) {
          return waiting(rank, "MPI_Recv", (rank + large - 1) % large, rank == 1234 ? 8 : 7);
        }) == Lines{"ranks 0-1233,1235-4095 (rank 0 is process 1000 on h0) are blocked in MPI_Recv",
                    "  waits for rank r-1 with tag 7",
                    "rank 1234 (process 2234 on h19) is blocked in MPI_Recv",
                    "  waits for rank 1233 with tag 8",
                    "r is each rank's own number; sums are modulo 4096"});
  CHECK(deadlock_report([](int rank) {
          return rank % 2 == 0 ? waiting(rank, "MPI_Barrier", rank * 7 % large)
                               : waiting(rank, "MPI_Recv", rank / 64 * 64, 7, rank / 64 * 64);
        }) == Lines{"ranks 0,2,...,4094 (rank 0 is process 1000 on h0) are blocked in MPI_Barrier",
                    "  waits for another rank with tag 7",
                    "ranks 1,3,...,4095 (rank 1 is process 1001 on h0) are blocked in MPI_Recv",
                    "  waits for rank 0 with tag 7"});
}

TEST_CASE("a report fits on a screen even if no two ranks wait alike") {
  const Lines lines = deadlock_report([](int rank) {
    return waiting(rank, rank == 99 ? "MPI_Ssend" : "MPI_Recv", rank * 37 % large, rank);
  });
  CHECK(lines.size() <= 30);
  CHECK(std::ranges::count(lines, "rank 99 (process 1099 on h1) is blocked in MPI_Ssend") == 1);
  for (const std::string& line : lines) CHECK(line.size() < 200);
}

TEST_CASE("a timeout's report goes round the ranks that compute") {
  std::mt19937 dice(5);
  std::vector<bool> by_chance(large);
  for (int rank = 0; rank < large; ++rank) by_chance[rank] = rank == 0 || dice() % 2 == 0;
  const std::vector<std::pair<std::function<bool(int)>, std::size_t>> cases{
      {[](int rank) { return rank == 0; }, 1},
      {[&](int rank) { return by_chance[rank]; }, 1},
      {[](int rank) { return rank != large - 1; }, 1},
      {[](int rank) { return rank < 64; }, 6}};
  for (const auto& [computes, parts] : cases) {
    std::vector<int> blocked;
    for (int rank = 0; rank < large; ++rank) {
      if (!computes(rank)) blocked.push_back(rank);
    }
    const CollectingJob job(large, HangCause::timeout, [&blocked](int rank) {
      const bool answers = std::ranges::binary_search(blocked, rank);
      return answers ? std::optional(waiting(rank, "MPI_Recv", 0)) : std::nullopt;
    });
    CHECK(job.printed.size() == parts);
    std::vector<int> reported;
    for (const HangReport& part : job.printed) add_ranks(reported, part.groups.at(0).ranks);
    CHECK(list_ranks(reported) == list_ranks(blocked));
  }
}

TEST_CASE("lists of ranks are short") {
  CHECK(list_ranks({3}) == "rank 3");
  CHECK(list_ranks({0, 1, 2, 5, 7, 8}) == "ranks 0-2,5,7-8");
  CHECK(list_ranks({1, 4, 7, 10, 13, 14}) == "ranks 1,4,...,13,14");
  CHECK(list_ranks({0, 4, 9, 16, 25, 36, 49, 64, 81, 100}) ==
        "ranks 0,4,9,16,25,36,49,64 and 2 more");
}

}  // namespace
}  // namespace weft
