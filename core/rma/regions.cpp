#include "core/rma/regions.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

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
  last_covered_ = {};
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

bool Regions::cover(Wide start, Wide end) const {
  if (start >= last_covered_.first && end <= last_covered_.second) return true;
  if (start < INT64_MIN || end > INT64_MAX) return false;
  auto at = static_cast<Count>(start);
  while (at < end) {
    const Count further = end_from(at);
    if (further == at) return false;
    at = further;
  }
  last_covered_ = {static_cast<Count>(start), at};
  return true;
}

bool Regions::cover(Strides strides) const {
  // Mostly the gaps are covered too.
  Wide low = INT64_MAX;
  Wide high = INT64_MIN;
  for (const Stride& stride : strides) {
    const Wide last = stride.address + Wide{stride.step} * (stride.count - 1);
    low = std::min({low, Wide{stride.address}, last});
    high = std::max(high, std::max(Wide{stride.address}, last) + stride.length);
  }
  if (cover(low, high)) return true;
  for (const Stride& stride : strides) {
    for (Wide index = 0, at = stride.address; index < stride.count; ++index, at += stride.step) {
      if (!cover(at, at + stride.length)) return false;
    }
  }
  return true;
}

void OwnRegions::attach(const void* base, Count size) {
  regions_.add(reinterpret_cast<Count>(base), size);
  publish({reinterpret_cast<Count>(base), size});
}

bool OwnRegions::detach(const void* base) {
  if (!regions_.remove(reinterpret_cast<Count>(base))) return false;
  publish({reinterpret_cast<Count>(base), RegionChange::detached});
  return true;
}

void OwnRegions::publish(RegionChange change) {
  constexpr std::size_t slack = 64;
  const Latched guard(control_.latch, team_);
  PublishedRegions& published = control_.regions;
  if (log_.size() < 2 * regions_.sizes().size() + slack) {
    log_.push_back(change);
  } else {
    log_.clear();
    for (const auto& [start, size] : regions_.sizes()) log_.push_back({start, size});
    ++published.generation;
  }
  published.log = log_.data();
  published.length = log_.size();
  ++published.version;
}

bool NeighbourRegions::catch_up(Control& control, Neighbour& neighbour, const Team& team) {
  const PublishedRegions& published = control.regions;
  if (published.version == version_) return true;
  std::optional<Latched> guard(std::in_place, control.latch, team);
  if (published.generation != generation_) *this = {};
  std::vector<RegionChange> news(published.length - length_);
  const std::size_t bytes = news.size() * sizeof(RegionChange);
  const iovec here{news.data(), bytes};
  const iovec there{displace(published.log, static_cast<Count>(length_ * sizeof(RegionChange))),
                    bytes};
  if (!neighbour.allows_copies() ||
      neighbour.read({&here, 1}, {&there, 1}) != static_cast<Count>(bytes))
    return false;
  version_ = published.version;
  generation_ = published.generation;
  length_ = published.length;
  guard.reset();
  for (const auto& [start, size] : news) {
    size == RegionChange::detached ? void(regions_.remove(start)) : regions_.add(start, size);
  }
  return true;
}

}  // namespace weft::rma
