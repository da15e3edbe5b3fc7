#pragma once

#include <algorithm>
#include <memory>

#include "transports/net/frame_reader.hpp"
#include "transports/net/reactor.hpp"
#include "transports/net/write_buffer.hpp"

namespace weft::net {

// Scratch memory for all of a transport's connections. There are two buffers because the sink may
// send while it is handed a packet.
struct Buffers {
  static constexpr std::size_t size = 64 << 10;

  // The next bytes of `data`: up to `most` where they lie, or a bufferful packed if it has gaps.
  std::span<const std::byte> payload(const Data& data, Count offset,
                                     std::size_t most = Frame::max_payload) const {
    const auto left = static_cast<std::size_t>(data.bytes - offset);
    if (data.layout == nullptr) return {displace(data.base, offset), std::min(left, most)};
    const std::size_t count = std::min(left, size);
    data.read(offset, packed.get(), static_cast<Count>(count));
    return {packed.get(), count};
  }

  std::unique_ptr<std::byte[]> received = std::make_unique_for_overwrite<std::byte[]>(size);
  std::unique_ptr<std::byte[]> packed = std::make_unique_for_overwrite<std::byte[]>(size);
};

// A connection that carries frames both ways.
struct FramedStream {
  // Reads are short, so that most of a large payload goes straight to its place.
  static constexpr std::size_t read_size = 16 << 10;

  FrameReader::Result read(const Buffers& buffers, FrameSink& sink) {
    return in.read(socket, {buffers.received.get(), read_size}, sink);
  }
  void write(const Frame& frame, std::span<const std::byte> payload = {}) {
    out.write(socket, frame, payload);
  }
  bool flush() { return out.flush(socket); }
  // Also watches for room while bytes wait.
  void watch(bool input, Watcher* watcher) const {
    socket.watch((input ? EPOLLIN : 0U) | (out.waiting() > 0 ? EPOLLOUT : 0U), watcher);
  }
  // Whether the peer's kernel has everything, or never will.
  bool drained() const { return !socket || (out.waiting() == 0 && socket.all_acknowledged()); }
  void trim() {
    in.trim();
    out.trim();
  }

  WatchedSocket socket;
  FrameReader in{};
  WriteBuffer out{};
};

}  // namespace weft::net
