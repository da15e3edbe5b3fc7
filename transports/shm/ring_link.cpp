#include "transports/shm/ring_link.hpp"

namespace weft::shm {
namespace {

// More lines than this take longer to prefetch than to write with a string move.
constexpr Count longest_prefetched = 4096;

// The reader unpacks one piece while the writer packs the next, so even a short message with gaps
// is cut up, unless the two take turns. A plain copy loses more by starting again.
Count piece_of(const Data& message, Reuse reuse) {
  const bool cut = message.layout != nullptr && message.bytes < 2 * Count{chunk_size};
  return cut && reuse == Reuse::in_turn ? 8192 : Count{chunk_size};
}

// A shorter message leaves at once, and its sender gains more by running ahead than by sparing the
// caches.
bool is_stream(Count message) { return message > 2 * Count{chunk_size}; }

}  // namespace

RingLink::RingLink(ShmContext& shm, Member to, const std::atomic<Sleep>& sleep, Mapping memory)
    : RingSender(memory.data(), shm.segment().ring_size(), sleep),
      memory_(std::move(memory)),
      reader_(shm.segment().mailbox(to)),
      shm_(shm),
      to_(to) {
  knock();
}

// Has the reader poll this ring.
void RingLink::knock() {
  const Member self = shm_.self();
  shm_.segment().newcomers(to_)[self / 64].fetch_or(std::uint64_t{1} << self % 64);
  reader_.knocked.store(1);
}

Count RingLink::send(Header header, const Data& data, Count offset, SendFlags flags) {
  const Count rest = data.bytes - offset;
  const auto longest_in_ring = static_cast<Count>(longest_payload());
  if (rest <= std::min<Count>(longest_in_ring, 2048)) {
    return send_in_ring(header, data, offset, rest);
  }

  if (chunks_due_.empty()) chunks_due_.resize(shm_.segment().chunks_in_pool() / 2);
  const auto due = [&](std::size_t use) -> auto& {
    return chunks_due_[use & (chunks_due_.size() - 1)];
  };
  ChunkPool& pool = shm_.pool();
  const Reuse reuse = reuse_for(data.bytes);
  const std::size_t window = window_for(data.bytes, reuse);
  Record* record = reserve(1);
  if (record == nullptr || !has_released(due(chunks_used_ - window))) return refuse();
  const std::optional<std::uint16_t> chunk = pool.lend(*this, to_, reuse);
  if (!chunk) {
    // If other readers hold the whole pool, this one must not have to wait for them.
    if (!has_released(due(chunks_used_ - 1))) return refuse();
    return send_in_ring(header, data, offset, std::min(rest, longest_in_ring));
  }

  const Count size = std::min(rest, piece_of(data, reuse));
  if (size <= pool.prefetched(*chunk) && data.layout == nullptr) {
    long_copy(pool.data(*chunk), data.base + offset, static_cast<std::size_t>(size),
              Stores::vector);
  } else {
    copies_.into_chunks.copy(pool.data(*chunk), data, offset, size);
  }
  publish(*record, 1, header, size, *chunk);
  // A blocking sender is likely to wait for an answer, and then to send as much again.
  const bool prefetches =
      flags == SendFlags::now && data.bytes <= longest_prefetched && reuse == Reuse::in_turn;
  pool.prefetch_next(prefetches ? size : 0);
  due(chunks_used_++) = written();
  announce();
  return size;
}

// A string move does not read a line before it writes it, so it gains nothing from a chunk that has
// left its reader's cache. A stream then leaves the caches to its own buffers.
Reuse RingLink::reuse_for(Count message) const {
  const bool spares = is_stream(message) && copies_.into_chunks.chosen() == Stores::library;
  return spares ? Reuse::sparing : shm_.reuse();
}

// Where ranks take turns, more of a stream than its allowance would have left the caches by the
// reader's turn.
std::size_t RingLink::window_for(Count message, Reuse reuse) const {
  if (reuse == Reuse::in_turn || !is_stream(message)) return chunks_due_.size();
  return shm_.reuse() == Reuse::sparing ? shm_.pool().allowance(to_) : chunks_due_.size() / 2;
}

Count RingLink::send_in_ring(Header header, const Data& data, Count offset, Count size) {
  const std::uint32_t lines = lines_for(static_cast<std::size_t>(size));
  Record* record = reserve(lines);
  if (record == nullptr) return refuse();
  // The reader is polling the first line, and would take it away again if it were written early.
  const Count first = std::min<Count>(size, Record::first_bytes);
  data.read(offset + first, record + 1, size - first);
  data.read(offset, record->payload, first);
  publish(*record, lines, header, size);
  announce();
  return size;
}

Count RingLink::refuse() {
  shm_.refused = true;
  return refused;
}

bool RingLink::rouse_reader() {
  if (parked().load(std::memory_order_relaxed) != 0 && parked().exchange(0) != 0) knock();
  if (reader_.state.load(std::memory_order_relaxed) != Sleep::awake) shm_.wake(reader_);
  return true;
}

}  // namespace weft::shm
