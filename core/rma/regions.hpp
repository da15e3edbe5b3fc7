#pragma once

#include <map>
#include <set>
#include <utility>

#include "datatypes/runs.hpp"

namespace weft::rma {

// The memory that a window exposes, by address. Regions may be empty, and may overlap.
class Regions {
 public:
  void add(Count start, Count size);
  // Removes the oldest region that starts there. False if none does.
  bool remove(Count start);
  // Whether each byte lies in some region.
  bool cover(Run run) const;

 private:
  // The end of a region that holds this byte, or the byte's own address if none does.
  Count end_from(Count address) const;

  std::multimap<Count, Count> sizes_;  // by start
  // The start and end of each region that has bytes, by the bit width of its size. Of regions that
  // are this alike and apart, only two start near enough to an address to hold it.
  std::map<int, std::multiset<std::pair<Count, Count>>> by_width_;
};

}  // namespace weft::rma
