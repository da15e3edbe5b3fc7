#include "core/rma/regions.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>

namespace weft::rma {
namespace {

int width_of(Count size) { return 64 - std::countl_zero(static_cast<std::uint64_t>(size)); }

}  // namespace

void Regions::add(Count start, Count size) {
  size = std::min(size, INT64_MAX - std::max(start, Count{0}));
  sizes_.emplace(start, size);
  if (size > 0) by_width_[width_of(size)].emplace(start, start + size);
}

bool Regions::remove(Count start) {
  const auto region = sizes_.lower_bound(start);
  if (region == sizes_.end() || region->first != start) return false;
  if (const Count size = region->second; size > 0) {
    auto& alike = by_width_.at(width_of(size));
    alike.erase(alike.find({start, start + size}));
    if (alike.empty()) by_width_.erase(width_of(size));
  }
  sizes_.erase(region);
  return true;
}

Count Regions::end_from(Count address) const {
  for (const auto& [width, alike] : by_width_) {
    for (auto region = alike.upper_bound({address, INT64_MAX}); region != alike.begin();) {
      const auto [start, end] = *--region;
      if (end > address) return end;
      const auto behind = static_cast<std::uint64_t>(address) - static_cast<std::uint64_t>(start);
      if (behind >> width != 0) break;
    }
  }
  return address;
}

bool Regions::cover(Run run) const {
  Count end = 0;
  if (run.length < 0 || __builtin_add_overflow(run.displacement, run.length, &end)) return false;
  for (Count at = run.displacement; at < end;) {
    const Count further = end_from(at);
    if (further == at) return false;
    at = further;
  }
  return true;
}

}  // namespace weft::rma
