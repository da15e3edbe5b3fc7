#pragma once

#include <optional>
#include <utility>
#include <vector>

#include "core/transport/ring.hpp"
#include "transports/shm/segment.hpp"

namespace weft::shm {

// Which free chunk is used next.
enum class Reuse : bool {
  // The one that has had the longest to leave its reader's cache.
  in_turn,
  // The first from its reader's home on, so that ranks that share cores touch little memory. It
  // stays in the caches of one pair of cores, and the link's choice of stores is right for it.
  sparing,
};

inline constexpr std::size_t chunks_at_home = 4;

// The memory in which one process puts large payloads for all of its readers. A chunk is named by
// a record, and is free again once that record's reader has released it.
class ChunkPool {
 public:
  ChunkPool(Mapping memory, std::size_t chunks) : memory_(std::move(memory)), loans_(chunks) {}

  std::byte* data(std::uint16_t chunk) const { return chunk_in(memory_, chunk); }

  // Lends a chunk to the next record of `ring`.
  std::optional<std::uint16_t> lend(RingWriter& ring, Member reader, Reuse reuse) {
    if (reuse == Reuse::sparing) next_ = wrapped(reader * chunks_at_home);
    for (std::size_t tried = 0; tried < loans_.size(); ++tried) {
      const std::uint16_t chunk = next_;
      next_ = wrapped(next_ + 1U);
      Loan& loan = loans_[chunk];
      if (is_free(loan)) {
        loan = {&ring, ring.written() + 1};
        run_ = std::exchange(latest_reader_, reader) == reader ? run_ + 1 : 1;
        return chunk;
      }
    }
    return std::nullopt;
  }

  // For a ring whose reader has gone.
  void reclaim(const RingWriter& ring) {
    for (Loan& loan : loans_) {
      if (loan.ring == &ring) loan = {};
    }
  }

  // How many chunks a sparing stream may hold. One that has had the pool to itself for a while can
  // have more, and so needs fewer turns on its core.
  std::size_t allowance(Member reader) const {
    const bool alone = reader == latest_reader_ && run_ > 2 * chunks_at_home;
    return alone ? 2 * chunks_at_home : chunks_at_home;
  }

  // Brings the start of the chunk whose turn is next into this core's cache, if it is free.
  void prefetch_next(Count bytes) {
    prefetched_chunk_ = next_;
    prefetched_bytes_ = bytes > 0 && is_free(loans_[next_]) ? bytes : 0;
    for (Count at = 0; at < prefetched_bytes_; at += Count{line_size})
      prefetch_line(data(next_) + at);
  }
  Count prefetched(std::uint16_t chunk) const {
    return chunk == prefetched_chunk_ ? prefetched_bytes_ : 0;
  }

 private:
  struct Loan {
    RingWriter* ring = nullptr;
    std::uint64_t until = 0;
  };

  std::uint16_t wrapped(std::size_t chunk) const {
    return static_cast<std::uint16_t>(chunk & (loans_.size() - 1));
  }

  static bool is_free(const Loan& loan) {
    return loan.ring == nullptr || loan.ring->has_released(loan.until);
  }

  Mapping memory_;
  std::vector<Loan> loans_;  // a power of two of them
  Member latest_reader_ = 0;
  std::size_t run_ = 0;  // loans in a row to that reader
  std::uint16_t next_ = 0;
  std::uint16_t prefetched_chunk_ = 0;
  Count prefetched_bytes_ = 0;
};

}  // namespace weft::shm
