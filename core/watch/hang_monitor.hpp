#pragma once

#include <list>

#include "core/comm/process.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/watch/flat_detector.hpp"
#include "core/watch/report_collector.hpp"
#include "core/watch/stall_observer.hpp"

namespace weft {

// Runs a rank's DeadlockDetector and ReportCollector over its engine, and ends a job that hangs.
class HangMonitor final : ReportCollector::Network {
 public:
  // What each rank adds to a report that no launcher takes: its profile.
  class Attachments {
   public:
    virtual std::vector<std::byte> attachment() const = 0;
    virtual void publish_attachments(const std::vector<std::vector<std::byte>>& all) = 0;

   protected:
    ~Attachments() = default;
  };

  explicit HangMonitor(Process& process);

  void attach(Attachments& attachments) { attachments_ = &attachments; }

  // Collective, at start-up. Connects the edges of the tree that are not in shared memory: later
  // the other end may be computing or gone, which would block or fail a new connection.
  void greet_neighbours();

  // Returns whether `inspect` has something to do with it.
  bool hear(PeerId from, Signal signal);
  // `only_arrivals` says that nothing but an arrival could end one of the stall's waits.
  void inspect(const Stall& stall, bool only_arrivals);

  StallObserver* observer = nullptr;

 private:
  template <class Operation>
  struct Transfer {
    std::vector<std::byte> bytes;
    Operation operation;
  };

  void signal(PeerId to, Signal signal) override { engine_.signal(to, signal); }
  void send_report(PeerId to, const HangReport& report) override;
  void receive_reports(ReportCollector& collector);

  bool finds_deadlock(bool only_arrivals, Clock::time_point now);
  void collect(HangCause cause, HangReport own);
  void publish(HangCause cause, const HangReport& report) const;

  Process& process_;
  Engine& engine_;
  const RankTree tree_;
  const Team team_;  // for reports
  DeadlockDetector detector_;
  std::optional<FlatLeaf> leaf_;  // under a LauncherMonitor
  Attachments* attachments_ = nullptr;
  std::vector<PeerId> greeted_by_;
  std::vector<std::pair<PeerId, Signal>> for_collector_;
  std::list<Transfer<Send>> sends_;
  std::list<Transfer<Receive>> receives_;
  std::int64_t timeout_ = 0;  // in seconds
  Clock::time_point deadline_ = Clock::time_point::max();
  std::optional<std::uint32_t> wait_at_deadline_;  // by the count of ended waits
};

}  // namespace weft
