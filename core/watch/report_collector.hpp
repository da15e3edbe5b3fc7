#pragma once

#include "core/watch/hang_report.hpp"
#include "core/watch/rank_tree.hpp"
#include "core/watch/signals.hpp"

namespace weft {

// One rank's part in bringing a job's hang reports together. Each rank merges those that it is
// sent, and passes them to its collector, which is a lower rank. One that has none prints them.
//
// In a deadlock every rank takes part, so a rank's collector is its parent. At a timeout any rank
// may be computing. So each asks its ancestors in turn, and then the first few ranks of the job,
// and it does not wait long for its subtree.
class ReportCollector {
 public:
  class Network {
   public:
    virtual void signal(PeerId to, Signal signal) = 0;
    virtual void send_report(PeerId to, const HangReport& report) = 0;

   protected:
    ~Network() = default;
  };

  // The times of a timeout.
  static constexpr std::chrono::milliseconds between_requests{100};
  static constexpr std::chrono::milliseconds wait_for_subtree{500};
  static constexpr std::chrono::milliseconds between_batches{50};
  static constexpr std::chrono::milliseconds collecting_time{3000};

  // It calls on the rank's children.
  ReportCollector(RankTree tree, Network& network, HangCause cause, Clock::time_point now);

  void hear(PeerId from, Signal signal);
  void add(HangReport report);
  // Returns the report, once, at the rank that is to print it.
  std::optional<HangReport> advance(Clock::time_point now);
  // Whether this rank has passed on, or returned, all that it can expect.
  bool is_done() const { return done_; }

 private:
  Signal signal_of(std::uint32_t kind) const {
    return {kind, 0, static_cast<std::uint32_t>(cause_)};
  }

  RankTree tree_;
  Network& network_;
  HangCause cause_;
  std::vector<PeerId> unasked_;  // the next is the last
  std::optional<PeerId> collector_;
  HangReport held_;
  std::size_t ranks_seen_ = 0;
  bool done_ = false;
  Clock::time_point next_request_;
  Clock::time_point next_batch_;
  Clock::time_point end_;
};

}  // namespace weft
