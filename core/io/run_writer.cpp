#include "core/io/run_writer.hpp"

#include <algorithm>

#include "core/io/failure.hpp"

namespace weft::io {
namespace {

// The first touch of a mapped page costs about as much as a system call, and may read the pages
// around it. So a mapping is for runs that share their pages, or nearly.
constexpr Count longest_mapped_step = 8192;
constexpr std::size_t fewest_mapped_runs = 4;
static_assert(FileMapping::most_runs * longest_mapped_step <= FileMapping::longest_span);

// The first few runs that suit a mapping, which may be none.
std::span<const Run> mappable(std::span<const Run> runs) {
  const std::size_t most = std::min(runs.size(), FileMapping::most_runs);
  std::size_t count = 0;
  for (Count end = runs[0].displacement;
       count < most && runs[count].end() - end <= longest_mapped_step; ++count) {
    end = runs[count].end();
  }
  return runs.first(count);
}

}  // namespace

// A mapping cannot extend a file, and a new size could cut off what others have written. Writing
// the last byte does neither. It also checks the limit on a file's size, and stamps its time.
bool RunWriter::reach_last_byte() {
  if (std::exchange(reached_, true)) return true;
  Count moved = 0;
  may_map_ = !attempt([&] { storage_.move(Direction::write, last_, &last_byte_, 1, moved); });
  return may_map_;
}

// Whatever the mapping does not take is written plainly, which also finds the cause of a failure.
void RunWriter::write(std::span<const Run> runs, std::byte* memory, Count& moved) {
  while (!runs.empty()) {
    std::span<const Run> batch = may_map_ ? mappable(runs) : runs;
    Count mapped = 0;
    if (may_map_ && batch.size() >= fewest_mapped_runs && reach_last_byte()) {
      mapped = storage_.write_through_mapping(batch, memory);
      may_map_ = mapped > 0;
    }
    if (batch.empty()) batch = runs.first(1);
    moved += mapped;
    for (const auto& [offset, length] : batch) {
      if (mapped < length) {
        const Count skipped = std::max<Count>(mapped, 0);
        storage_.move(Direction::write, offset + skipped, memory + skipped, length - skipped,
                      moved);
      }
      mapped -= length;
      memory += length;
    }
    runs = runs.subspan(batch.size());
  }
}

}  // namespace weft::io
