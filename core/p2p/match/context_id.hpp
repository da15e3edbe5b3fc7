#pragma once

#include <cstdint>

namespace weft {

// Names a context to the process that opened it. From the low end: 3 bits for a lane, 18 for a
// slot, and 11 for the slot's generation, which tells a stray message for an earlier context in
// the slot from one for the present context.
using ContextId = std::uint32_t;
inline constexpr int lane_bits = 3;
inline constexpr int slot_bits = 18;
inline constexpr int max_contexts = 1 << slot_bits;

// The kinds of traffic of one communicator, which never match each other.
enum class Lane : std::uint8_t {
  user,
  collective,
  local_collective,  // within one side of an intercommunicator
  auxiliary,         // constructors that only some members call
  partition_pairing,
  partition_data,
};
inline constexpr unsigned lane_count = static_cast<unsigned>(Lane::partition_data) + 1;
static_assert(lane_count <= 1 << lane_bits);

inline Lane lane_of(ContextId address) { return static_cast<Lane>(address % (1 << lane_bits)); }
inline bool is_collective(Lane lane) {
  return lane == Lane::collective || lane == Lane::local_collective;
}

}  // namespace weft
