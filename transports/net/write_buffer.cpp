#include "transports/net/write_buffer.hpp"

#include <algorithm>

namespace weft::net {
namespace {

// Below this a copy is cheaper than a system call with two pieces.
constexpr std::size_t min_direct_payload = 2048;

std::size_t offer(const Socket& socket, std::span<const iovec> pieces, std::size_t total) {
  if (!socket) return 0;
  const ssize_t count = socket.write(pieces);
  return count == Socket::ended ? total : static_cast<std::size_t>(count);
}

}  // namespace

void WriteBuffer::append(std::span<const std::byte> bytes) {
  bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
}

void WriteBuffer::append(const Frame& frame, std::span<const std::byte> payload) {
  append(std::as_bytes(std::span(&frame, 1)));
  append(payload);
}

void WriteBuffer::write(const Socket& socket, const Frame& frame,
                        std::span<const std::byte> payload) {
  if (payload.size() < min_direct_payload || keeping_ || waiting() > 0) {
    append(frame, payload);
    flush(socket);
    return;
  }
  const iovec pieces[] = {piece(&frame, sizeof frame), piece(payload.data(), payload.size())};
  const std::size_t taken = offer(socket, pieces, sizeof frame + payload.size());
  const std::size_t of_frame = std::min(taken, sizeof frame);
  append(std::as_bytes(std::span(&frame, 1)).subspan(of_frame));
  append(payload.subspan(taken - of_frame));
  stalled_ = waiting() > 0;
}

bool WriteBuffer::flush(const Socket& socket) {
  if (waiting() == 0) return false;
  const iovec rest[] = {piece(bytes_.data() + written_, waiting())};
  const std::size_t taken = offer(socket, rest, waiting());
  written_ += taken;
  stalled_ = waiting() > 0;
  discard_written();
  return taken > 0;
}

void WriteBuffer::keep(bool keeping) {
  keeping_ = keeping;
  discard_written();
}

void WriteBuffer::discard_written() {
  if (keeping_ || waiting() > 0) return;
  bytes_.clear();
  written_ = 0;
}

void WriteBuffer::trim() {
  if (bytes_.empty()) bytes_ = std::vector<std::byte>();
}

}  // namespace weft::net
