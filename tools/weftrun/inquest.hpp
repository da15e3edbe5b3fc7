#pragma once

#include <map>
#include <set>
#include <vector>

#include "core/runtime/overseer.hpp"

namespace weft::weftrun {

// Decides whether a job is deadlocked.
//
// A rank says that it has stalled once all that it sent has left and only a message could wake it.
// When every rank has said so, each is summoned, looks for messages again, and testifies whether it
// has been still since. If all have, and their counts leave nothing in a provider, nothing was in
// flight at the summons, and nobody could send.
class Inquest {
 public:
  void hear_stall(int rank);
  void hear_testimony(int rank, Testimony testimony);
  // The rank's MPI process has gone.
  void forget(int rank);

  // Opens a round if all of `ranks`, which are those that could still act, have stalled.
  bool open_if_due(const std::vector<int>& ranks);
  // Opens a round that only collects testimonies. Returns those of `ranks` that owe none yet.
  std::vector<int> open_survey(const std::vector<int>& ranks);

  bool has_stalls() const { return !stalled_.empty(); }
  bool all_have_testified() const { return summoned_.empty(); }
  // True once for each round that proves a deadlock.
  bool take_proof();
  const std::map<int, Testimony>& testimonies() const { return testimonies_; }

 private:
  std::set<int> stalled_;
  std::set<int> summoned_;
  std::map<int, Testimony> testimonies_;
  bool unrefuted_ = false;    // a round is open, and no rank has stirred since it began
  bool awaits_news_ = false;  // something is in flight, and a rank will stir when it arrives
};

}  // namespace weft::weftrun
