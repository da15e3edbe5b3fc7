#pragma once

#include <algorithm>
#include <set>
#include <vector>

namespace weft::recovery {

// A rising list of members. Returns whether the member was new to it.
inline bool insert_sorted(std::vector<int>& members, int member) {
  const auto place = std::ranges::lower_bound(members, member);
  if (place != members.end() && *place == member) return false;
  members.insert(place, member);
  return true;
}

// What one member of a communicator knows of the others, which are numbered across both groups.
// It may lag behind the truth, but is never ahead of it: a member that is gone stays gone.
class Roster {
 public:
  Roster(int own, int members) : self(own), size(members) {}

  // One that has not died has left in good order, and has no part in anything further.
  void note_departure(int member, bool died) {
    gone_.insert(member);
    if (died) insert_sorted(dead_, member);
  }
  bool is_gone(int member) const { return gone_.contains(member); }
  std::size_t departures() const { return gone_.size(); }
  const std::vector<int>& dead() const { return dead_; }

  const int self;
  const int size;

 private:
  std::set<int> gone_;
  std::vector<int> dead_;
};

}  // namespace weft::recovery
