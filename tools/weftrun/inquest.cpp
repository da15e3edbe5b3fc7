#include "tools/weftrun/inquest.hpp"

#include <algorithm>
#include <utility>

namespace weft::weftrun {

void Inquest::hear_stall(int rank) {
  stalled_.insert(rank);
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
  unrefuted_ = false;
}

bool Inquest::open_if_due(const std::vector<int>& ranks) {
  if (ranks.empty() || !summoned_.empty() || !std::ranges::equal(ranks, stalled_)) return false;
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
  // A job that is held is not accused again unless its ranks stall anew.
  stalled_.clear();
  return true;
}

}  // namespace weft::weftrun
