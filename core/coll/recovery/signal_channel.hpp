#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "core/p2p/protocol/protocol.hpp"

namespace weft {
class Engine;
}

namespace weft::recovery {

// Carries lists of words in signals. Those need no credit and no receive, and reach a process that
// has revoked or freed the communicator in question. They may overtake each other.
class SignalChannel {
 public:
  // A list of exactly so many takes one signal.
  static constexpr std::size_t usual_words = 6;
  using Words = std::vector<std::uint32_t>;

  explicit SignalChannel(Engine& engine) : engine_(engine) {}

  void send(PeerId to, std::span<const std::uint32_t> words);
  // Returns the list that the signal completes, if any.
  std::optional<Words> hear(PeerId from, const Signal& signal);
  // Drops the lists that this peer will not complete.
  void forget(PeerId peer);

 private:
  // A piece's signal has its place, the list's serial number and length, and then these.
  using Piece = std::array<std::uint32_t, 3>;

  Engine& engine_;
  std::uint32_t serial_ = 0;
  // By sender and serial number, and then by place.
  std::map<std::pair<PeerId, std::uint32_t>, std::map<std::uint32_t, Piece>> pieces_;
};

}  // namespace weft::recovery
