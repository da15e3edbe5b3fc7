#include "core/coll/shm/layout.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "core/runtime/shared_memory.hpp"

namespace weft::coll::shm {

// One side of all ranks' stages should stay in a last-level cache.
Count Layout::longest_stage(int ranks) {
  constexpr Count for_all_ranks = 8 << 20;
  return std::min<Count>(64 << 10, for_all_ranks / std::bit_ceil(static_cast<unsigned>(ranks)));
}

// A pair's flags share a line, so that one transfer serves both directions.
Layout::Layout(int ranks, Count stage_bytes, bool oversubscribed)
    : ranks_(ranks),
      oversubscribed_(oversubscribed),
      stage_bytes_(stage_bytes),
      flag_stride_(ranks <= most_flat_ranks ? Count{sizeof(Flag)} : line_size) {
  const auto take = [&](Count bytes) {
    return std::exchange(size_, (size_ + bytes + line_size - 1) / line_size * line_size);
  };
  const auto end_page = [&] {
    size_ = static_cast<Count>(round_up_to_pages(static_cast<std::size_t>(size_)));
  };
  take(ranks * flag_stride_);
  asks_ = take(ranks * Count{sizeof(Ask)});
  flat_operands_ = take(ranks <= most_flat_ranks ? 2 * ranks * most_flat_bytes : 0);
  if (staged()) {
    const Count cells = ranks + most_nodes();
    places_ = take(ranks * Count{sizeof(Place)});
    generation_bytes_ = (most_nodes() + cells) * line_size;
    generations_ = take((3 + reduce_generations) * generation_bytes_);
    notices_ = take(Notice::slots * line_size);
    end_page();
    // Data that starts in the last slots runs past their end.
    notice_buffer_ = take(Notice::slots * Notice::slot_bytes + Notice::most_buffered);
    windows_ = take(2 * (1 + most_relays()) * window_bytes);
    stages_ = take(2 * cells * stage_bytes);
  }
  end_page();
}

int Layout::most_relays() const {
  return oversubscribed_ || ranks_ < 2 * most_flat_ranks ? 0
                                                         : std::min(ranks_ / most_flat_ranks, 8);
}

}  // namespace weft::coll::shm
