#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "core/base/descriptor.hpp"
#include "core/runtime/shared_memory.hpp"

namespace weft {

// Numbered records in one block of memory: the offset of each and of the end, then their bytes. The
// ranks of a host map one copy, and touch only the records that they use.
class RecordTable {
 public:
  using Bytes = std::span<const std::byte>;

  static std::vector<std::byte> lay_out(std::span<const Bytes> records);
  // Puts a block from `lay_out` where other processes can map it.
  static Descriptor share(Bytes block);

  RecordTable() = default;
  explicit RecordTable(std::vector<std::byte> block) : owned_(std::move(block)), block_(owned_) {}
  explicit RecordTable(const Descriptor& shared);

  std::size_t size() const;
  Bytes operator[](std::size_t index) const;
  Bytes block() const { return block_; }

 private:
  std::vector<std::byte> owned_;
  Mapping mapped_;
  Bytes block_;
};

}  // namespace weft
