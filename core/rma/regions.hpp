#pragma once

#include <map>
#include <set>
#include <utility>
#include <vector>

#include "core/rma/control.hpp"
#include "core/rma/strides.hpp"

namespace weft::rma {

// The memory that a window exposes, by address. Regions may be empty, and may overlap.
class Regions {
 public:
  void add(Count start, Count size);
  // Removes the oldest region that starts there. False if none does.
  bool remove(Count start);
  // Whether each byte lies in some region.
  bool cover(Strides strides) const;
  // Their sizes by their starts.
  const std::multimap<Count, Count>& sizes() const { return sizes_; }

 private:
  using Wide = __int128;

  bool cover(Wide start, Wide end) const;
  // The end of a region that holds this byte, or the byte's own address if none does.
  Count end_from(Count address) const;

  std::multimap<Count, Count> sizes_;
  mutable std::pair<Count, Count> last_covered_{};  // a start and an end, which spare a search
  // The start and end of each region that has bytes, by the bit width of its size. Of regions that
  // are this alike and apart, only two start near enough to an address to hold it.
  std::map<int, std::multiset<std::pair<Count, Count>>> by_width_;
};

struct RegionChange {
  static constexpr Count detached = -1;

  Count start;
  Count size;
};

// This process's regions, with a log of their changes that its neighbours can follow.
class OwnRegions {
 public:
  OwnRegions(Control& control, const Team& team) : control_(control), team_(team) {}

  const Regions& get() const { return regions_; }
  void attach(const void* base, Count size);
  // False if no region starts there.
  bool detach(const void* base);

 private:
  void publish(RegionChange change);

  Control& control_;
  const Team& team_;
  Regions regions_;
  std::vector<RegionChange> log_;
};

// A copy of a neighbour's regions.
class NeighbourRegions {
 public:
  const Regions& get() const { return regions_; }
  // False if the kernel refuses to read the log.
  bool catch_up(Control& control, Neighbour& neighbour, const Team& team);

 private:
  Regions regions_;
  std::uint64_t version_ = 0;
  std::uint64_t generation_ = 0;
  std::size_t length_ = 0;
};

}  // namespace weft::rma
