#include "core/runtime/record_table.hpp"

#include <unistd.h>

#include <algorithm>
#include <cstdint>

#include "core/base/error.hpp"
#include "core/base/files.hpp"

namespace weft {
namespace {

using TableOffset = std::uint64_t;

const TableOffset* offsets_in(RecordTable::Bytes block) {
  return reinterpret_cast<const TableOffset*>(block.data());
}

}  // namespace

std::vector<std::byte> RecordTable::lay_out(std::span<const Bytes> records) {
  std::vector<TableOffset> offsets{(records.size() + 1) * sizeof(TableOffset)};
  for (const Bytes record : records) offsets.push_back(offsets.back() + record.size());
  std::vector<std::byte> block(offsets.back());
  auto next = std::ranges::copy(std::as_bytes(std::span(offsets)), block.begin()).out;
  for (const Bytes record : records) next = std::copy(record.begin(), record.end(), next);
  return block;
}

Descriptor RecordTable::share(Bytes block) {
  Descriptor memory = make_shared_memory("weft-records", block.size());
  if (!write_all(memory.get(), {reinterpret_cast<const char*>(block.data()), block.size()}))
    fail_system("store the ranks' records");
  return memory;
}

RecordTable::RecordTable(const Descriptor& shared) {
  const auto size = static_cast<std::size_t>(lseek(shared.get(), 0, SEEK_END));
  mapped_ = Mapping(shared, 0, size, Mapping::Access::read);
  block_ = {mapped_.data(), size};
}

std::size_t RecordTable::size() const { return (offsets_in(block_)[0] / sizeof(TableOffset)) - 1; }

RecordTable::Bytes RecordTable::operator[](std::size_t index) const {
  const TableOffset* offsets = offsets_in(block_);
  return block_.subspan(offsets[index], offsets[index + 1] - offsets[index]);
}

}  // namespace weft
