#include "tools/weftrun/deadlock_detector.hpp"

#include <algorithm>
#include <utility>

namespace weft::weftrun {

void DeadlockDetector::hear_stall(int rank) {
  stalled_.insert(rank);
  awaits_news_ = false;
  unrefuted_ = false;
}

void DeadlockDetector::take_hang_report(int rank, HangReport hang_report) {
  if (!hang_report.still) forget(rank);
  report_requested_.erase(rank);
  hang_reports_[rank] = std::move(hang_report);
}

void DeadlockDetector::forget(int rank) {
  stalled_.erase(rank);
  report_requested_.erase(rank);
  hang_reports_.erase(rank);
  awaits_news_ = false;
  unrefuted_ = false;
}

bool DeadlockDetector::open_if_due(const std::vector<int>& ranks) {
  if (ranks.empty() || !report_requested_.empty() || awaits_news_ ||
      !std::ranges::equal(ranks, stalled_))
    return false;
  open_survey(ranks);
  unrefuted_ = true;
  return true;
}

std::vector<int> DeadlockDetector::open_survey(const std::vector<int>& ranks) {
  hang_reports_.clear();
  unrefuted_ = false;
  std::vector<int> report_newly_requested;
  for (const int rank : ranks) {
    if (report_requested_.insert(rank).second) report_newly_requested.push_back(rank);
  }
  return report_newly_requested;
}

bool DeadlockDetector::take_proof() {
  if (!report_requested_.empty() || !std::exchange(unrefuted_, false)) return false;
  std::int64_t in_flight = 0;
  std::int64_t unconfirmed = 0;
  for (const auto& [rank, hang_report] : hang_reports_) {
    in_flight += hang_report.in_flight;
    unconfirmed += hang_report.unconfirmed;
  }
  awaits_news_ = in_flight > 0 || unconfirmed > 0;
  if (awaits_news_) return false;
  // A job that is held is not accused again unless its ranks stall anew.
  stalled_.clear();
  return true;
}

}  // namespace weft::weftrun
