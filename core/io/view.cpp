#include "core/io/view.hpp"

#include "datatypes/builder.hpp"
#include "datatypes/cursor.hpp"
#include "datatypes/data.hpp"

namespace weft::io {
namespace {

// Finds whether a type's runs ever go back, or cover a byte again.
class OrderCheck : public Cursor<OrderCheck> {
 public:
  explicit OrderCheck(const Type& type) { visit(type, 0, type.size()); }

  void run(Count at, Count size) {
    descends |= at < last_start_;
    overlaps |= at < last_end_;
    last_start_ = at;
    last_end_ = at + size;
  }

  // Each repetition stands to the next as the first does to the second.
  void repetitions(const Step& step, Count at, Count count) {
    Cursor::repetitions(step, at, std::min<Count>(count, 2));
    if (count <= 2) return;
    last_start_ += (count - 2) * step.stride;
    last_end_ += (count - 2) * step.stride;
  }

  bool descends = false;
  bool overlaps = false;

 private:
  Count last_start_ = 0;
  Count last_end_ = 0;
};

// Returns whether the type repeats bytes. The class of error is the one that MPICH gives.
bool check_order(const Type& type, const char* role, bool writable) {
  if (type.true_lb() < 0) {
    fail(ErrorClass::io, "the {} has the negative displacement {}", role, type.true_lb());
  }
  const OrderCheck order(type);
  if (order.descends) fail(ErrorClass::io, "the displacements of the {} decrease", role);
  if (order.overlaps && writable) {
    fail(ErrorClass::io, "the {} has overlapping parts, and the file is open for writing", role);
  }
  return order.overlaps;
}

class PieceLister : public Cursor<PieceLister> {
 public:
  PieceLister(Count origin, std::size_t most) : origin_(origin), most_(most) {}

  bool stopped() const { return stopped_; }

  void run(Count at, Count size) {
    if (!stopped_ && !extend(origin_ + at, size)) add({origin_ + at, size, 1, 0});
  }

  void repetitions(const Step& step, Count at, Count count) {
    if (step.body != nullptr || count <= 2) return Cursor::repetitions(step, at, count);
    add({origin_ + at, step.size, count, step.stride});
  }

  std::vector<Piece> pieces;

 private:
  bool extend(Count offset, Count size) {
    if (pieces.empty()) return false;
    Piece& last = pieces.back();
    if (last.count == 1 && last.end() == offset) {
      last.length += size;
      return true;
    }
    if (last.length != size) return false;
    if (last.count == 1) last.stride = offset - last.offset;
    if (offset - last.offset != last.count * last.stride) return false;
    ++last.count;
    return true;
  }

  void add(const Piece& piece) {
    stopped_ |= pieces.size() == most_;
    if (!stopped_) pieces.push_back(piece);
  }

  Count origin_;
  std::size_t most_;
  bool stopped_ = false;
};

}  // namespace

View::View(const Representation& native)
    : etype_(&predefined(Basic::byte)),
      filetype_(etype_),
      representation_(&native),
      tile_(etype_) {}

View::View(Count displacement, const Type& etype, const Type& filetype,
           const Representation& representation, bool writable)
    : displacement_(displacement),
      etype_(&etype),
      filetype_(&filetype),
      representation_(&representation),
      tile_(representation.layout_of(filetype)),
      // A rank that has no data may give an empty etype with its empty filetype.
      unit_(std::max<Count>(representation.size_of(etype), 1)) {
  if (displacement < 0) fail(ErrorClass::arg, "the displacement {} is negative", displacement);
  if (!empty() && (etype.size() == 0 || tile_->size() % unit_ != 0)) {
    fail(ErrorClass::arg, "a filetype of {} bytes is not made of etypes of {}", filetype.size(),
         etype.size());
  }
  check_order(etype, "etype", writable);
  repeats_bytes_ = check_order(*tile_, "filetype", writable);
  if (!empty() && tile_->extent() < 0) {
    fail(ErrorClass::io, "the filetype has the negative extent {}", tile_->extent());
  }
}

Count View::position_of(Count etypes) const {
  if (etypes < 0) fail(ErrorClass::arg, "the offset {} is negative", etypes);
  return checked_displacement(Wide{etypes} * unit_);
}

void View::check_reach(Count position, Count n) const {
  if (n == 0 || empty()) return;
  const Wide end = Wide{position} + n;
  const Wide last_tile = (end - 1) / tile_->size();
  if (end + tile_->size() > INT64_MAX ||
      displacement_ + last_tile * tile_->extent() + tile_->true_ub() > INT64_MAX) {
    fail(ErrorClass::arg, "{} bytes from byte {} of the view lie beyond the largest file offset", n,
         position);
  }
}

bool View::ascending(Count position, Count n) const {
  if (n == 0) return true;
  if (repeats_bytes_) return false;
  return tile_->extent() >= tile_->true_extent() ||
         position / tile_->size() == (position + n - 1) / tile_->size();
}

Count View::offset_at(Count position) const {
  if (empty()) return displacement_;
  if (tile_->contiguous()) return displacement_ + tile_->true_lb() + position;
  Run first{};
  runs(position, 1, {&first, 1});
  return first.displacement;
}

Count View::first_position_from(Count offset, Count low, Count high) const {
  while (low < high) {
    const Count middle = low + (high - low) / 2;
    if (offset_at(middle) < offset) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

Count View::end_position(Count file_size) const {
  if (empty() || file_size <= displacement_) return 0;
  const Count extent = tile_->extent();
  const Count tiles = extent == 0 ? 1 : (file_size - displacement_ - 1) / extent + 1;
  const Count most = checked_displacement(Wide{tiles} * tile_->size());
  check_reach(0, most);
  return (first_position_from(file_size, 0, most) + unit_ - 1) / unit_ * unit_;
}

void View::gather(const std::byte* image, Count first, Count position, Count n,
                  std::byte* out) const {
  pack(*tile_, displace(image, displacement_ - first), position, out, n);
}

std::span<Run> View::runs(Count position, Count n, std::span<Run> room) const {
  const std::span<Run> listed = list_runs(*tile_, position, n, room);
  for (Run& run : listed) run.displacement += displacement_;
  return listed;
}

std::vector<Piece> View::pieces(Count position, Count n, std::size_t most) const {
  PieceLister lister(displacement_, most);
  lister.visit(*tile_, position, n);
  return std::move(lister.pieces);
}

}  // namespace weft::io
