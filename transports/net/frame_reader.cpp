#include "transports/net/frame_reader.hpp"

#include <algorithm>
#include <cstring>

namespace weft::net {
namespace {

// For less than this, a second piece in the read costs more than the copy that it saves.
constexpr std::size_t min_direct_read = 2048;

// Moves bytes from the front of `from` to `to`, and returns how many.
std::size_t move_bytes(std::span<const std::byte>& from, std::span<std::byte> to) {
  const std::size_t count = std::min(from.size(), to.size());
  std::memcpy(to.data(), from.data(), count);
  from = from.subspan(count);
  return count;
}

}  // namespace

FrameReader::Result FrameReader::read(const Socket& socket, std::span<std::byte> shared,
                                      FrameSink& sink) {
  std::span<std::byte> direct = missing_payload();
  if (direct.size() < min_direct_read) direct = {};
  // One large payload tends to follow another, and should not pass through the shared buffer.
  if (!direct.empty()) shared = shared.first(sizeof(Frame));
  const iovec pieces[] = {piece(direct.data(), direct.size()), piece(shared.data(), shared.size())};
  const ssize_t result = socket.read(std::span(pieces).subspan(direct.empty() ? 1 : 0));
  if (result <= 0) return result == 0 ? Result::nothing : Result::ended;

  const auto count = static_cast<std::size_t>(result);
  const std::size_t landed = std::min(count, direct.size());
  if (landed > 0) add_payload(landed, sink);
  if (!cut(shared.first(count - landed), sink)) return Result::garbled;
  return count == direct.size() + shared.size() ? Result::more : Result::all;
}

bool FrameReader::cut(std::span<const std::byte> bytes, FrameSink& sink) {
  while (!bytes.empty()) {
    if (payload_ != nullptr) {
      add_payload(move_bytes(bytes, missing_payload()), sink);
      continue;
    }
    frame_filled_ +=
        move_bytes(bytes, std::as_writable_bytes(std::span(&frame_, 1)).subspan(frame_filled_));
    if (frame_filled_ < sizeof frame_) break;
    frame_filled_ = 0;
    if (!frame_.is_valid()) return false;
    if (bytes.size() >= frame_.size) {
      sink.take(frame_, bytes.first(frame_.size));
      bytes = bytes.subspan(frame_.size);
    } else if ((payload_ = sink.landing(frame_)) == nullptr) {
      spare_.resize(std::max<std::size_t>(spare_.size(), frame_.size));
      payload_ = spare_.data();
    }
  }
  return true;
}

std::span<std::byte> FrameReader::missing_payload() const {
  if (payload_ == nullptr) return {};
  return std::span(payload_, frame_.size).subspan(payload_filled_);
}

void FrameReader::add_payload(std::size_t count, FrameSink& sink) {
  payload_filled_ += count;
  if (payload_filled_ < frame_.size) return;
  payload_filled_ = 0;
  sink.take(frame_, {std::exchange(payload_, nullptr), frame_.size});
}

void FrameReader::trim() {
  if (payload_ == nullptr) spare_ = std::vector<std::byte>();
}

}  // namespace weft::net
