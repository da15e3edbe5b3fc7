#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <span>
#include <utility>
#include <vector>

namespace weft::recovery {

// What some members bring to an agreement. Merging one twice changes nothing, so a vote may be sent
// again. The lists rise by member.
struct Vote {
  void merge(const Vote& other);
  bool operator==(const Vote&) const = default;

  std::array<std::uint32_t, 2> flags{~0U, ~0U};  // the AND over each group
  bool revoked = false;                          // as some member knows
  std::vector<int> failed{};                     // as some member knows
  std::vector<int> acknowledged{};               // by every member
  // For a shrink: each member's new context.
  std::vector<std::pair<int, std::uint32_t>> contexts{};
};

struct Message {
  enum class Kind : std::uint8_t {
    vote,      // of the sender's subtree; it waits for the decision
    query,     // the sender waits for a vote, or for the decision if there has been one
    decision,  // the answer to either
    revoke,
    absent,  // the sender no longer has the communicator
  };

  // Appends a few words, and more for each member that the lists name. Members with one context
  // share them.
  void encode(std::vector<std::uint32_t>& words) const;
  // Throws unless they are a message among so many members.
  static Message decode(std::span<const std::uint32_t> words, int members);
  static Kind kind_of(std::span<const std::uint32_t> words);
  static constexpr std::size_t least_words = 4;

  Kind kind;
  std::uint32_t round = 0;  // counts a communicator's agreements
  Vote vote{};
};

// Messages between the living all arrive, in any order.
using Post = std::function<void(int to, const Message& message)>;

}  // namespace weft::recovery
