#pragma once

#include <map>
#include <set>
#include <vector>

#include "core/runtime/launchers/launcher_monitor.hpp"

namespace weft::weftrun {

// Decides whether a job is deadlocked.
//
// A rank says that it has stalled once all that it sent has left and only a message could wake it.
// When every rank has said so, each is asked to report, looks for messages again, and reports
// whether it has been still since. If all have, and their counts leave nothing in a provider,
// nothing was in flight at the report request, and nobody could send.
class DeadlockDetector {
 public:
  void hear_stall(int rank);
  void take_hang_report(int rank, HangReport hang_report);
  // The rank's MPI process has gone.
  void forget(int rank);

  // Opens a round if all of `ranks`, which are those that could still act, have stalled.
  bool open_if_due(const std::vector<int>& ranks);
  // Opens a round that only collects hang reports. Returns those of `ranks` that owe none yet.
  std::vector<int> open_survey(const std::vector<int>& ranks);

  bool has_stalls() const { return !stalled_.empty(); }
  bool all_have_reported() const { return report_requested_.empty(); }
  // True once for each round that proves a deadlock.
  bool take_proof();
  const std::map<int, HangReport>& hang_reports() const { return hang_reports_; }

 private:
  std::set<int> stalled_;
  std::set<int> report_requested_;
  std::map<int, HangReport> hang_reports_;
  bool unrefuted_ = false;    // a round is open, and no rank has stirred since it began
  bool awaits_news_ = false;  // something is in flight, and a rank will stir when it arrives
};

}  // namespace weft::weftrun
