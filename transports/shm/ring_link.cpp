#include "transports/shm/ring_link.hpp"

#include "datatypes/short_copy.hpp"

namespace weft::shm {
namespace {

// The reader copies one piece while the writer fills the next, so even a short message is cut up.
Count piece_of(Count message) {
  return std::clamp<Count>(message / 8 / 4096 * 4096, 8192, chunk_size);
}

}  // namespace

RingLink::RingLink(Station& station, Member to)
    : memory_(station.segment().map_ring(station.self(), to)),
      ring_(memory_.data(), station.segment().ring_size()),
      reader_(station.segment().mailbox(to)),
      station_(station) {
  const Member self = station.self();
  station.segment().newcomers(to)[self / 64].fetch_or(std::uint64_t{1} << self % 64);
  reader_.knocked.store(1);
}

Count RingLink::send(Header header, const Data& data, Count offset, Pace /*pace*/) {
  const Count size = data.bytes - offset;
  if (size > Count{Record::first_bytes} || data.layout != nullptr) [[unlikely]]
    return send_long(header, data, offset);
  Record* record = ring_.reserve(1);
  if (record == nullptr) [[unlikely]]
    return refuse();
  short_copy(record->payload, data.base + offset, static_cast<std::size_t>(size));
  ring_.publish(*record, 1, header, size);
  return announce(size);
}

[[gnu::noinline]] Count RingLink::send_long(Header header, const Data& data, Count offset) {
  const Count rest = data.bytes - offset;
  const auto longest_in_ring = static_cast<Count>(ring_.longest_payload());
  if (rest <= std::min<Count>(longest_in_ring, 2048)) {
    return send_in_ring(header, data, offset, rest);
  }

  if (chunks_due_.empty()) chunks_due_.resize(station_.segment().chunks_in_pool() / 2);
  const auto due = [&](std::size_t use) -> auto& {
    return chunks_due_[use & (chunks_due_.size() - 1)];
  };
  Record* record = ring_.reserve(1);
  if (record == nullptr || !ring_.has_released(due(chunks_used_))) return refuse();
  ChunkPool& pool = station_.pool();
  const std::optional<std::uint16_t> chunk = pool.lend(ring_);
  if (!chunk) {
    // If other readers hold the whole pool, this one must not have to wait for them.
    if (!ring_.has_released(due(chunks_used_ - 1))) return refuse();
    return send_in_ring(header, data, offset, std::min(rest, longest_in_ring));
  }

  const Count size = std::min(rest, piece_of(data.bytes));
  copier_.copy(pool.data(*chunk), data, offset, size);
  ring_.publish(*record, 1, header, size, *chunk);
  due(chunks_used_++) = ring_.written();
  return announce(size);
}

Count RingLink::send_in_ring(Header header, const Data& data, Count offset, Count size) {
  const std::uint32_t lines = lines_for(static_cast<std::size_t>(size));
  Record* record = ring_.reserve(lines);
  if (record == nullptr) return refuse();
  // The reader is polling the first line, and would take it away again if it were written early.
  const Count first = std::min<Count>(size, Record::first_bytes);
  data.read(offset + first, record + 1, size - first);
  data.read(offset, record->payload, first);
  ring_.publish(*record, lines, header, size);
  return announce(size);
}

Count RingLink::refuse() {
  station_.refused = true;
  return refused;
}

[[gnu::noinline]] Count RingLink::wake_reader(Count size) {
  station_.wake(reader_);
  return size;
}

}  // namespace weft::shm
