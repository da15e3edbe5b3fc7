#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "transports/net/frame.hpp"
#include "transports/net/socket.hpp"

namespace weft::net {

// Takes the frames that arrive.
class FrameSink {
 public:
  virtual void take(const Frame& frame, std::span<const std::byte> payload) = 0;
  // As Sink::landing.
  virtual std::byte* landing(const Frame& frame) = 0;

 protected:
  ~FrameSink() = default;
};

// Cuts the bytes of one connection into frames. Whole frames are handed on from a buffer that all
// connections share, so a connection holds only a frame that has partly arrived.
class FrameReader {
 public:
  // `more`: the socket may hold more. After `ended`, errno is as Socket::read leaves it.
  enum class Result { nothing, all, more, ended, garbled };

  // Reads the socket once.
  Result read(const Socket& socket, std::span<std::byte> shared, FrameSink& sink);
  // Gives back the memory of a reader that is between frames.
  void trim();

 private:
  bool cut(std::span<const std::byte> bytes, FrameSink& sink);
  std::span<std::byte> missing_payload() const;
  void add_payload(std::size_t count, FrameSink& sink);

  Frame frame_;
  std::size_t frame_filled_ = 0;
  std::byte* payload_ = nullptr;  // where the payload is gathered; null until the frame is known
  std::size_t payload_filled_ = 0;
  std::vector<std::byte> spare_;  // for a payload with no landing place
};

}  // namespace weft::net
