#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <map>
#include <utility>

#include "datatypes/count.hpp"

namespace weft::check {

// The numbers from `begin` up to `end`: addresses, or offsets in a window.
struct Interval {
  Count length() const { return end - begin; }
  bool operator==(const Interval&) const = default;

  Count begin = 0;
  Count end = 0;
};

// Finds the intervals that overlap a given one. They are sorted by their beginnings, in one map for
// each power of two of their lengths, so a long one does not slow the search among short ones.
template <class T>
class IntervalIndex {
 public:
  struct Entry {
    Interval interval;
    T value;
  };
  using Position = typename std::multimap<Count, Entry>::iterator;

  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }

  // The interval is not empty.
  Position add(Interval interval, T value) {
    const int order = order_of(interval);
    orders_ |= std::uint64_t{1} << order;
    ++size_;
    return maps_[order].emplace(interval.begin, Entry{interval, std::move(value)});
  }

  void remove(Position position) {
    const int order = order_of(position->second.interval);
    maps_[order].erase(position);
    --size_;
    if (maps_[order].empty()) orders_ &= ~(std::uint64_t{1} << order);
  }

  // Goes on while `visit` returns true. That must not add or remove entries.
  template <class Visit>
  void each_overlapping(Interval wanted, Visit visit) {
    for (std::uint64_t left = orders_; left != 0; left &= left - 1) {
      const int order = std::countr_zero(left);
      auto& map = maps_[order];
      auto next = order > 60 ? map.begin() : map.upper_bound(wanted.begin - (Count{2} << order));
      for (; next != map.end() && next->first < wanted.end; ++next) {
        if (next->second.interval.end > wanted.begin && !visit(next->second)) return;
      }
    }
  }

 private:
  static int order_of(Interval interval) {
    return 63 - std::countl_zero(static_cast<std::uint64_t>(interval.length()));
  }

  std::array<std::multimap<Count, Entry>, 64> maps_;
  std::uint64_t orders_ = 0;  // a bit for each map that has entries
  std::size_t size_ = 0;
};

}  // namespace weft::check
