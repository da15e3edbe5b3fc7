#include "tools/weftrun/inquest.hpp"

#include <algorithm>
#include <utility>

namespace weft::weftrun {

void Inquest::hear_stall(int rank) {
  stalled_.insert(rank);
  awaits_news_ = false;
  unrefuted_ = false;
}

void Inquest::hear_testimony(int rank, Testimony testimony) {
  if (!testimony.still) forget(rank);
  summoned_.erase(rank);
  testimonies_[rank] = std::move(testimony);
}

void Inquest::forget(int rank) {
  stalled_.erase(rank);
  summoned_.erase(rank);
  testimonies_.erase(rank);
  awaits_news_ = false;
  unrefuted_ = false;
}

bool Inquest::open_if_due(const std::vector<int>& ranks) {
  if (ranks.empty() || !summoned_.empty() || awaits_news_ || !std::ranges::equal(ranks, stalled_))
    return false;
  open_survey(ranks);
  unrefuted_ = true;
  return true;
}

std::vector<int> Inquest::open_survey(const std::vector<int>& ranks) {
  testimonies_.clear();
  unrefuted_ = false;
  std::vector<int> newly_summoned;
  for (const int rank : ranks) {
    if (summoned_.insert(rank).second) newly_summoned.push_back(rank);
  }
  return newly_summoned;
}

bool Inquest::take_proof() {
  if (!summoned_.empty() || !std::exchange(unrefuted_, false)) return false;
  std::int64_t in_flight = 0;
  std::int64_t unconfirmed = 0;
  for (const auto& [rank, testimony] : testimonies_) {
    in_flight += testimony.in_flight;
    unconfirmed += testimony.unconfirmed;
  }
  awaits_news_ = in_flight > 0 || unconfirmed > 0;
  if (awaits_news_) return false;
  // A job that is held is not accused again unless its ranks stall anew.
  stalled_.clear();
  return true;
}

}  // namespace weft::weftrun
