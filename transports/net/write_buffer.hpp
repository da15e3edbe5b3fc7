#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "transports/net/frame.hpp"
#include "transports/net/socket.hpp"

namespace weft::net {

// The bytes that a connection has taken and its socket has not. A socket that has ended swallows
// them: the reading side finds the cause, after all that had arrived.
class WriteBuffer {
 public:
  void append(std::span<const std::byte> bytes);
  void append(const Frame& frame, std::span<const std::byte> payload = {});
  // Writes everything that it can, a large payload straight from where it is, and keeps the rest.
  void write(const Socket& socket, const Frame& frame, std::span<const std::byte> payload);
  // Returns whether any byte left.
  bool flush(const Socket& socket);

  std::size_t waiting() const { return bytes_.size() - written_; }
  // Whether the socket took less than it was last offered, or too much is being kept.
  bool is_full() const { return stalled_ || bytes_.size() >= max_kept; }

  // While it keeps, even written bytes stay, so that `rewind` can offer them to a new socket.
  void keep(bool keeping);
  void rewind() { written_ = 0; }
  // Gives back the memory of an empty buffer.
  void trim();

 private:
  // More than the kernel buffers for a peer that has not yet accepted.
  static constexpr std::size_t max_kept = 8 << 20;

  void discard_written();

  std::vector<std::byte> bytes_;
  std::size_t written_ = 0;
  bool stalled_ = false;
  bool keeping_ = false;
};

}  // namespace weft::net
