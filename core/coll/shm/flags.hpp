#pragma once

#include <memory>
#include <span>

#include "core/coll/shm/layout.hpp"
#include "core/p2p/progress/engine.hpp"

namespace weft::coll::shm {

// Tells the other ranks how many steps this one has taken, and waits for theirs.
//
// A rank that has waited a while asks another for a message at its next step, and waits for that
// too. So sleeping, the loss of a peer and the report of a hang work as they do for any receive.
class Flags {
 public:
  // `members` are the ranks of the team that take part, or empty for all. All four are borrowed.
  Flags(const Team& team, std::span<const int> members, const Layout& layout, const Region& region);

  int rank() const { return rank_; }
  int size() const { return layout_.ranks(); }
  int in_team(int rank) const { return members_.empty() ? rank : members_[rank]; }
  Engine& engine() const { return team_.engine(); }

  // Comes first in each operation. The tag is that of its messages.
  void begin(int tag) {
    tag_ = tag;
    if (failure_ || !engine().may_skip_poll()) [[unlikely]]
      catch_up();
  }
  int tag() const { return tag_; }
  // Programs count on a barrier to fill the receives whose messages were sent before it.
  void fill_receives() const {
    if (!user_lane_.only_keeps()) [[unlikely]]
      engine().progress(PollDepth::quick);
  }

  Step step() const { return step_; }
  void advance() {
    Flag& own = *region_.write<Flag>(layout_.flag(rank_));
    if ((own.word.exchange(word_of(++step_), std::memory_order_acq_rel) & asked) != 0) [[unlikely]]
      answer();
  }
  static bool shows(std::uint32_t word, Step step) {
    return static_cast<std::int32_t>(word - word_of(step)) >= 0;
  }

  // A step that every rank is known to have taken.
  Step passed_by_all() const { return passed_by_all_; }
  void note_passed_by_all(Step step) { passed_by_all_ = std::max(passed_by_all_, step); }

  // Each of these waits until `over` holds, or a rank has taken a step. `over` changes nothing.
  template <class Test>
  [[gnu::always_inline]] bool linger(const Test& over) const {
    return over() || engine().linger(over);
  }
  void await(int rank, Step step);
  void await_all(Step step);
  // For what holds once every rank has taken this rank's latest step.
  template <class Test>
  void await_arrivals(const Test& over) {
    if (!linger(over)) block_on_all(Condition(over));
  }
  // For what every rank but the root waits for, and then takes its next step. Sleepers are woken
  // along a tree.
  template <class Test>
  void await_release(int root, const Test& over) {
    if (!linger(over)) block_on_parent(root, Condition(over));
  }
  // The same as `await`, with no lingering.
  void block_on(int rank, Step step);

  [[gnu::cold]] Error other_call(int rank) const;
  // The ranks are out of step from here on, so each later operation throws the same.
  [[noreturn, gnu::cold]] void give_up(const Error& cause);

 private:
  static constexpr std::uint32_t asked = 1;
  static std::uint32_t word_of(Step step) { return static_cast<std::uint32_t>(2 * step); }

  bool has_taken(int rank, Step step) const;
  void catch_up();
  void answer();
  void block_on(int rank, Step step, const Condition& over);
  void block_on_all(const Condition& over);
  void block_on_parent(int root, const Condition& over);

  const Team& team_;
  const Matcher& user_lane_;
  std::span<const int> members_;
  const Layout& layout_;
  const Region& region_;
  int rank_;
  int tag_ = 0;
  Step step_ = 0;
  Step passed_by_all_ = 0;
  std::unique_ptr<Error> failure_;
};

}  // namespace weft::coll::shm
