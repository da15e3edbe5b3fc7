#pragma once

#include <span>
#include <vector>

#include "core/io/representation.hpp"
#include "datatypes/runs.hpp"

namespace weft::io {

// `count` runs of `length` bytes in a file, `stride` apart.
struct Piece {
  Count end() const { return offset + (count - 1) * stride + length; }

  Count offset;
  Count length;
  Count count;
  Count stride;
};

// The bytes of a file that one process sees. A *position* counts those bytes alone, and an *offset*
// counts all bytes from the start of the file.
class View : public Counted {
 public:
  // The whole file, as native bytes.
  explicit View(const Representation& native);
  // Throws unless the types suit a file. Only a file that is not writable may repeat bytes.
  View(Count displacement, const Type& etype, const Type& filetype,
       const Representation& representation, bool writable);

  Count displacement() const { return displacement_; }
  const Type& etype() const { return *etype_; }
  const Type& filetype() const { return *filetype_; }
  const Representation& representation() const { return *representation_; }

  // The size of an etype in the file.
  Count unit() const { return unit_; }
  // Whether the filetype has no data.
  bool empty() const { return tile_->size() == 0; }

  // The position of so many etypes. Throws if it is negative or too large.
  Count position_of(Count etypes) const;
  // Throws if a range has offsets above 2^63. The calls below take only ranges that pass.
  void check_reach(Count position, Count n) const;
  // Whether each byte of a range lies beyond the one before it.
  bool ascending(Count position, Count n) const;

  Count offset_at(Count position) const;
  // Of the positions from `low` to `high`, the first that is `high` or is not before `offset`.
  Count first_position_from(Count offset, Count low, Count high) const;
  // The position of the first etype that starts at or beyond the end of a file of this size.
  Count end_position(Count file_size) const;

  // Copies a range out of `image`, which holds the file from the offset `first` on.
  void gather(const std::byte* image, Count first, Count position, Count n, std::byte* out) const;
  // As `list_runs`, with offsets for displacements.
  std::span<Run> runs(Count position, Count n, std::span<Run> room) const;
  // Lists a range, or as much of its start as fits in `most` pieces.
  std::vector<Piece> pieces(Count position, Count n, std::size_t most = SIZE_MAX) const;

 private:
  Count displacement_ = 0;
  TypeRef etype_;
  TypeRef filetype_;
  const Representation* representation_;
  TypeRef tile_;  // the filetype as the file stores it
  Count unit_ = 1;
  bool repeats_bytes_ = false;
};

}  // namespace weft::io
