#include "core/check/snapshot.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <functional>
#include <string_view>

#include "core/check/type_signatures.hpp"

namespace weft::check {
namespace {

// Shows a buffer's data in pieces, each with its offset.
template <class Visit>
void each_piece(const Data& data, Visit visit) {
  if (data.layout == nullptr)
    return visit(0, std::string_view(reinterpret_cast<const char*>(data.base), data.bytes));
  std::array<char, 8192> piece;
  for (Count offset = 0; offset < data.bytes; offset += std::ssize(piece)) {
    const Count length = std::min<Count>(piece.size(), data.bytes - offset);
    data.read(offset, piece.data(), length);
    visit(offset, std::string_view(piece.data(), length));
  }
}

std::uint64_t hash_of_data(const Data& data) {
  std::uint64_t hash = 0;
  each_piece(data, [&](Count, std::string_view piece) {
    hash = mix(hash, std::hash<std::string_view>{}(piece));
  });
  return hash;
}

}  // namespace

Interval bounds_of(const Data& data) {
  const auto base = reinterpret_cast<std::intptr_t>(data.base);
  if (data.layout == nullptr) return {base, base + data.bytes};
  const auto [offset, length] = footprint((data.bytes - 1) / data.layout->size() + 1, *data.layout);
  return {base + offset, base + offset + length};
}

// An asynchronous msync does nothing but look for holes.
bool is_mapped(Interval addresses) {
  const Count start = addresses.begin & -Count{getpagesize()};
  return msync(displace(nullptr, start), addresses.end - start, MS_ASYNC) == 0 || errno != ENOMEM;
}

Snapshot::Snapshot(Copies& copies, const Data& data)
    : data_(data), had_no_holes_(data.layout == nullptr || is_mapped(bounds_of(data))) {
  if (data.bytes <= longest_copy) copies.make(copy_, data.bytes);
  if (copy_) {
    data.read(0, copy_->data().base, data.bytes);
  } else {
    hash_ = hash_of_data(data);
  }
}

bool Snapshot::has_changed() const {
  // Freeing a buffer may have unmapped it.
  if (had_no_holes_ && !is_mapped(bounds_of(data_))) return true;
  if (!copy_) return hash_of_data(data_) != hash_;
  bool changed = false;
  each_piece(data_, [&](Count offset, std::string_view piece) {
    changed |= std::memcmp(copy_->data().base + offset, piece.data(), piece.size()) != 0;
  });
  return changed;
}

bool Snapshot::has_changed(Interval offsets) const {
  if (!copy_ || offsets.begin < 0 || offsets.end > data_.bytes) return false;
  return std::memcmp(copy_->data().base + offsets.begin, data_.base + offsets.begin,
                     offsets.length()) != 0;
}

}  // namespace weft::check
