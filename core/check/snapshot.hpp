#pragma once

#include <cstdint>
#include <optional>

#include "core/base/scratch_buffer.hpp"
#include "core/check/interval_index.hpp"
#include "datatypes/data.hpp"

namespace weft::check {

// The addresses between a buffer's lowest and highest byte. It has some.
Interval bounds_of(const Data& data);
bool is_mapped(Interval addresses);

// Memory for copies of the program's buffers. A check does without a copy that is refused.
class Copies {
 public:
  static constexpr Count most_bytes = 256 << 20;

  class Copy {
   public:
    Copy(Copies& owner, Count size) : owner_(owner), size_(size), bytes_(owner.blocks_, size) {
      owner_.used_ += size;
    }
    ~Copy() { owner_.used_ -= size_; }
    Data data() const { return raw_bytes(bytes_.data(), size_); }

   private:
    Copies& owner_;
    Count size_;
    ScratchBuffer bytes_;
  };

  explicit Copies(BlockAllocator& blocks) : blocks_(blocks) {}

  // Leaves `copy` empty if there is no room. Its bytes are not initialized.
  void make(std::optional<Copy>& copy, Count size) {
    copy.reset();
    if (size <= most_bytes / 4 && used_ + size <= most_bytes) copy.emplace(*this, size);
  }

 private:
  BlockAllocator& blocks_;
  Count used_ = 0;
};

// What a buffer held at one time: a copy of a short one, which is quicker, and else a hash.
class Snapshot {
 public:
  static constexpr Count longest_copy = 256 << 10;

  Snapshot(Copies& copies, const Data& data);

  bool has_changed() const;
  // The same for some bytes of a contiguous buffer. False if there is no copy.
  bool has_changed(Interval offsets) const;

 private:
  Data data_;
  bool had_no_holes_;  // as a type with absolute addresses may
  std::optional<Copies::Copy> copy_;
  std::uint64_t hash_ = 0;
};

}  // namespace weft::check
