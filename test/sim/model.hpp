#pragma once

#include <deque>
#include <optional>
#include <vector>

#include "core/base/error.hpp"
#include "core/p2p/match/envelope.hpp"
#include "test/sim/dice.hpp"

// What a program did on one communicator, and whether MPI allows it. It knows no protocol.
namespace weft::sim {

inline constexpr std::byte untouched{0xee};

// The bytes of the message with this number, of which none is `untouched`.
std::vector<std::byte> content_of(int number, Count length);

struct Ending {
  int time = 0;  // when the program saw it; 0 while it is pending
  Status status{};
  std::optional<ErrorClass> error{};
};

struct SendRecord {
  int number;
  int from;
  int to;
  int tag;
  Count length;
  bool synchronous;
  Ending ending{};
};

// Of a receive, or of a probe that found a message.
struct ReceiveRecord {
  int rank;
  Pattern pattern;
  bool only_looks = false;
  Count room = 0;
  int start = 0;                   // of the receive itself, for a matched probe
  std::vector<std::byte> bytes{};  // the whole buffer, at the end
  Ending ending{};
};

struct History {
  // Throws unless each receive got the message that MPI's rules give it, whole, and none is pending
  // that a message fits. Returns how many messages between live ranks were not received.
  int check(const World& world) const;

  // In the order of their calls.
  std::deque<SendRecord> sends;
  std::deque<ReceiveRecord> receives;
};

}  // namespace weft::sim
