#pragma once

#include <optional>
#include <string_view>
#include <vector>

// Lists of CPUs, cores and ranks, as people write them.
namespace weft::weftrun {

inline constexpr int max_ranks = 1'000'000;

// "4,0-2", in the order given. Empty if it is malformed, or has a number of `end` or more, or more
// than `end` numbers.
std::optional<std::vector<int>> parse_ranges(std::string_view list, int end);

// One piece of a rank file's slot list. Each list counts within the one before, and is empty for
// all of them.
struct SlotRange {
  std::vector<int> sockets;
  std::vector<int> cores;
  std::vector<int> threads;
  bool by_socket = false;
};

// "1-2", "0:*", "1:0,2", "0:1:0" or "0:0;1:0". Empty if it is malformed.
std::optional<std::vector<SlotRange>> parse_slots(std::string_view list);

}  // namespace weft::weftrun
