#include "test/sim/deaths.hpp"

#include <algorithm>
#include <deque>
#include <functional>
#include <vector>

#include "core/coll/recovery/agreement.hpp"
#include "core/coll/recovery/revocation.hpp"
#include "test/sim/dice.hpp"

namespace weft::sim::deaths {
namespace {

using recovery::Vote;

enum class Call : std::uint8_t { agree, shrink, revoke };

// Who dies, beside a member's own number.
constexpr int actor = -1;  // whoever is about to take the step
constexpr int lowest = -2;

struct Death {
  int step;
  int member;
};

std::uint32_t flag_of(int member) { return ~(1U << member % 32); }

// The members of one communicator, and a network that delivers in any order. A step is an arrival
// or a send, so a member can die between any two of its sends.
class Group {
 public:
  // Two agreements, since a member that is in the second must still answer for the first.
  static constexpr std::size_t rounds = 2;

  Group(Call call, int size, int radix, std::uint32_t seed, std::vector<Death> deaths)
      : call_(call), dice_(seed), deaths_(std::move(deaths)) {
    for (int member = 0; member < size; ++member) members_.emplace_back(*this, member, size, radix);
    revoker_ = dice_.below(size);
    for (int member = 0; member < size; ++member) {
      if (call != Call::revoke || member == revoker_)
        events_.push_back({Event::call, member, member});
    }
    while (!events_.empty()) {
      std::swap(events_[dice_.below(std::ssize(events_))], events_.back());
      const Event event = std::move(events_.back());
      events_.pop_back();
      handle(event);
    }
    call == Call::revoke ? check_revocation() : check_decisions();
  }

  int steps = 0;
  int messages = 0;
  int depth = 0;  // the longest chain of messages

 private:
  struct Event {
    enum Kind : std::uint8_t { call, message, detection } kind;
    int from;
    int to;
    int depth = 0;
    std::vector<std::uint32_t> words{};
  };

  struct Member {
    Member(Group& group, int self, int size, int radix)
        : roster(self, size),
          agreement(roster, radix, std::bind_front(&Group::post, &group, self)),
          revocation(roster, std::bind_front(&Group::post, &group, self)) {}

    recovery::Roster roster;
    recovery::Agreement agreement;
    recovery::Revocation revocation;
    std::vector<Vote> decisions;
    int depth = 0;
    bool dead = false;
  };

  int size() const { return static_cast<int>(members_.size()); }

  // Returns whether the member lives to take it.
  bool step(int member) {
    if (members_[member].dead) return false;
    for (const Death death : deaths_) {
      if (death.step != steps) continue;
      const auto first = std::ranges::find(members_, false, &Member::dead) - members_.begin();
      kill(death.member == actor    ? member
           : death.member == lowest ? static_cast<int>(first)
                                    : death.member);
    }
    ++steps;
    return !members_[member].dead;
  }

  void kill(int victim) {
    if (std::ranges::count(members_, false, &Member::dead) == 1) return;
    if (std::exchange(members_[victim].dead, true)) return;
    for (int other = 0; other < size(); ++other)
      events_.push_back({Event::detection, victim, other});
  }

  void post(int from, int to, const recovery::Message& message) {
    if (!step(from)) return;
    ++messages;
    message.encode(
        events_.emplace_back(Event{Event::message, from, to, members_[from].depth + 1}).words);
  }

  void handle(const Event& event) {
    const bool is_dropped =
        event.kind == Event::message && members_[event.from].dead && dice_.one_in(3);
    if (is_dropped || !step(event.to)) return;
    Member& member = members_[event.to];
    depth = std::max(depth, member.depth = std::max(member.depth, event.depth));
    if (event.kind == Event::detection) {
      member.roster.note_departure(event.from, true);
    } else if (call_ == Call::revoke) {
      event.kind == Event::call ? member.revocation.begin() : member.revocation.hear(event.from);
    } else if (event.kind == Event::call) {
      Vote vote{.flags = {flag_of(event.to), ~0U}, .acknowledged = member.roster.dead()};
      if (call_ == Call::shrink) vote.contexts.emplace_back(event.to, event.to / 3);
      member.agreement.begin(vote, call_ == Call::shrink);
    } else {
      member.agreement.hear(event.from, recovery::Message::decode(event.words, size()));
    }

    member.revocation.advance();
    const Vote* decision = member.agreement.advance();
    if (decision == nullptr) return;
    member.decisions.push_back(*decision);
    for (const int failed : decision->failed) member.roster.note_departure(failed, true);
    if (member.decisions.size() < rounds) events_.push_back({Event::call, event.to, event.to});
  }

  void check_revocation() const {
    const auto knows = [](const Member& each) { return !each.dead && each.revocation.is_known(); };
    const auto informed = std::ranges::count_if(members_, knows);
    expect(informed == std::ranges::count(members_, false, &Member::dead) ||
               (informed == 0 && members_[revoker_].dead),
           "a revocation reached only {} of the survivors", informed);
  }

  void check_decisions() const {
    const Member& first = *std::ranges::find(members_, false, &Member::dead);
    expect(first.decisions.size() == rounds, "a survivor has {} decisions", first.decisions.size());
    for (const Member& member : members_)
      expect(member.dead || member.decisions == first.decisions, "two survivors disagree");
    for (const Vote& decision : first.decisions) check(decision);
  }

  void check(const Vote& decision) const {
    std::uint32_t of_all = ~0U;
    for (int member = 0; member < size(); ++member) {
      of_all &= flag_of(member);
      if (std::ranges::binary_search(decision.failed, member)) {
        expect(members_[member].dead, "member {} is taken for dead", member);
        continue;
      }
      expect((decision.flags[0] & ~flag_of(member)) == 0, "member {}'s flag is left out", member);
      expect(call_ != Call::shrink ||
                 std::ranges::binary_search(decision.contexts,
                                            std::pair<int, std::uint32_t>(member, member / 3)),
             "member {}'s context is left out", member);
    }
    expect((of_all & ~decision.flags[0]) == 0, "a bit is cleared that no member has cleared");
    expect(std::ranges::includes(decision.failed, decision.acknowledged),
           "a living member is acknowledged");
  }

  Call call_;
  Dice dice_;
  std::vector<Death> deaths_;
  std::deque<Member> members_;
  std::vector<Event> events_;
  int revoker_ = 0;
};

// Singly, and in groups: at once, or each new root a little later.
std::vector<std::vector<Death>> deaths_at(int step, int size, Dice& dice) {
  std::vector<Death> group{{step, actor}};
  for (int more = dice.between(1, std::min(size, 8)); more > 0; --more)
    group.push_back({step, dice.below(size)});
  std::vector<Death> roots;
  for (int more = std::min(size, 6), at = step; more > 0; --more, at += dice.below(3 * size))
    roots.push_back({at, lowest});
  std::vector<Death> block;
  for (int member = dice.below(size), end = std::min(size, member + 20); member < end; ++member)
    block.push_back({step, member});
  return {{{step, actor}}, {{step, lowest}}, group, roots, block};
}

int levels_of(int size, int radix) {
  return size <= 1 ? 0 : 1 + levels_of((size + radix - 1) / radix, radix);
}

}  // namespace

std::int64_t kill_at_each_step(int size, int most_steps) {
  std::int64_t runs = 0;
  Dice dice(size);
  for (const Call call : {Call::agree, Call::shrink, Call::revoke}) {
    const int radix = size <= 9 ? 2 + (size % 2) : dice.pick({2, 8, 8, 64});
    const Group whole(call, size, radix, size, {});
    constexpr int rounds = Group::rounds;
    expect(call != Call::agree || (whole.messages == rounds * 2 * (size - 1) &&
                                   whole.depth <= rounds * 2 * levels_of(size, radix)),
           "agreements of {} took {} messages, {} in a chain", size, whole.messages, whole.depth);

    const int stride = (whole.steps + most_steps - 1) / most_steps;
    for (int step = dice.below(stride); step < whole.steps; step += stride) {
      for (std::vector<Death>& deaths : deaths_at(step, size, dice)) {
        try {
          // With the same seed, all is the same up to the first death.
          runs += Group(call, size, radix, size, std::move(deaths)).steps > step ? 1 : 0;
        } catch (const std::logic_error& error) {
          expect(false, "{} members, call {}, deaths from step {}: {}", size,
                 static_cast<int>(call), step, error.what());
        }
      }
    }
  }
  return runs;
}

}  // namespace weft::sim::deaths
