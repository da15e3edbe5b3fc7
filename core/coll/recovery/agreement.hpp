#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/coll/recovery/message.hpp"
#include "core/coll/recovery/roster.hpp"

namespace weft::recovery {

// One member's part in a communicator's agreements, after the early-returning algorithm of Herault
// and others. Without failures one takes 2 log p steps and 2p messages.
//
// Votes are merged up a k-nomial tree, and the root's sum comes down as the decision. A member's
// parent is its nearest ancestor that is not gone, or else the lowest such member, which is the
// root. One whose parent goes votes again. Nothing is taken from a member that is gone, so a
// subtree can get a decision only through its top: one that has voted and lives has none below it.
// A new root therefore decides only once each of its children has voted, and takes the decision of
// any that has one.
//
// A member returns at once, and keeps the last decision for those who ask later. None can ask for
// an earlier one, since all have voted in the last.
class Agreement {
 public:
  // The roster is borrowed. All members have the same radix.
  Agreement(const Roster& roster, int radix, Post post)
      : roster_(roster), radix_(radix), post_(std::move(post)) {}

  bool is_under_way() const { return begun_; }
  void begin(const Vote& own, bool queries);
  // From now on the round finds out the children that have left and not said so, as with `queries`.
  void query() { queries_ = true; }
  // Those that wait for the decision of the present round.
  const std::vector<int>& listeners() const { return present_.listeners; }
  void hear(int from, const Message& message);
  // Follows any of the above, and any change of the roster. Returns the decision once, which stays
  // valid until the next.
  const Vote* advance();

 private:
  static constexpr int nobody = -1;

  struct Round {
    void add(const Vote& vote) { sum ? sum->merge(vote) : void(sum = vote); }
    void clear();

    std::optional<Vote> sum;
    std::vector<int> voters;
    std::vector<int> listeners;  // wait for the decision
    std::vector<int> queried;
  };

  void find_place();
  int ancestor_of(int member) const;
  void adopt_children_of(int member);
  bool have_children_voted();
  const Vote& finish();

  const Roster& roster_;
  int radix_;
  Post post_;

  std::optional<std::size_t> departures_;  // when the place was found
  int parent_ = nobody;
  std::vector<int> children_;

  std::uint32_t number_ = 0;  // of the present round, which may not have begun here
  Round present_;
  Round next_;
  bool begun_ = false;
  bool queries_ = false;
  int voted_to_ = nobody;
  std::optional<Vote> decision_;
  Message last_{Message::Kind::decision};
};

}  // namespace weft::recovery
