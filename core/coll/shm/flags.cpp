#include "core/coll/shm/flags.hpp"

#include <algorithm>

#include "core/coll/tree.hpp"
#include "core/p2p/request/receive.hpp"
#include "core/p2p/request/send.hpp"

namespace weft::coll::shm {

static_assert(std::atomic<Ask>::is_always_lock_free);

Flags::Flags(const Team& team, std::span<const int> members, const Layout& layout,
             const Region& region)
    : team_(team),
      user_lane_(team.context().matcher(Lane::user)),
      members_(members),
      layout_(layout),
      region_(region),
      rank_(members.empty()
                ? team.rank()
                : static_cast<int>(std::ranges::find(members, team.rank()) - members.begin())) {}

// A rank that is always the last to come makes no other progress. And programs count on a barrier
// not to overtake small messages.
[[gnu::noinline]] void Flags::catch_up() {
  if (failure_) throw Error(*failure_);
  engine().progress(PollDepth::quick);
  for (int rank = 0; rank < size(); ++rank) {
    const Endpoint* to = engine().endpoint(team_.peer(in_team(rank)));
    if (to != nullptr) wait_until(engine(), [&] { return !to->is_backlogged(); });
  }
}

bool Flags::has_taken(int rank, Step step) const {
  return shows(region_.watch<Flag>(layout_.flag(rank)).word.load(std::memory_order_acquire), step);
}

void Flags::await(int rank, Step step) {
  if (step <= passed_by_all_) return;
  if (!linger([&] { return has_taken(rank, step); })) block_on(rank, step);
  region_.read<Flag>(layout_.flag(rank));
}

void Flags::await_all(Step step) {
  for (int rank = 0; rank < size(); ++rank) await(rank, step);
  note_passed_by_all(step);
}

// Whoever clears an ask decides: the rank that was asked owes a message, and the asker gets none.
[[gnu::noinline]] void Flags::answer() try {
  for (int rank = 0; rank < size(); ++rank) {
    auto& place = *reinterpret_cast<std::atomic<Ask>*>(region_.base + layout_.ask(rank));
    Ask ask = place.load();
    if (ask.rank_plus_one == rank_ + 1 && place.compare_exchange_strong(ask, {})) {
      send(team_, in_team(rank), ask.tag, {});
    }
  }
} catch (const Error& error) {
  give_up(error);
}

[[gnu::noinline]] void Flags::block_on(int rank, Step step) {
  const auto taken = [&] { return has_taken(rank, step); };
  block_on(rank, step, Condition(taken));
}

// The other rank answers at the awaited step at the latest, and so before any message of a later
// part of the operation, which has the same tag.
void Flags::block_on(int rank, Step step, const Condition& over) try {
  auto& own_ask = *reinterpret_cast<std::atomic<Ask>*>(region_.base + layout_.ask(rank_));
  auto& theirs = *reinterpret_cast<Flag*>(region_.base + layout_.flag(rank));
  const auto withdraw = [&] { return own_ask.exchange({}).rank_plus_one != 0; };
  while (!over() && !has_taken(rank, step)) {
    own_ask.store({rank + 1, tag_});
    if (shows(theirs.word.fetch_or(asked), step) && withdraw()) return;
    Receive answer;
    answer.start(team_, in_team(rank), tag_, {});
    wait_until(
        engine(), [&] { return answer.done() || over(); },
        [&] { return Needs{.requests = {&answer}}; });
    const bool withdrawn = withdraw();
    if (withdrawn && !answer.done()) answer.cancel();
    wait(engine(), answer);
    const Error* error = answer.error();
    if (error != nullptr && error->error_class() != ErrorClass::truncate) throw Error(*error);
    if (error != nullptr || (withdrawn && !answer.status().cancelled)) give_up(other_call(rank));
  }
} catch (const Error& error) {
  give_up(error);
}

[[gnu::noinline]] void Flags::block_on_all(const Condition& over) {
  for (int rank = size() - 1; rank >= 0; --rank) block_on(rank, step_, over);
  if (!over()) {
    give_up({ErrorClass::not_same,
             "the ranks have called different collectives, or with sizes or "
             "roots that differ"});
  }
}

[[gnu::noinline]] void Flags::block_on_parent(int root, const Condition& over) {
  if (rank_ == root) return block_on_all(over);
  const int parent = Tree(size(), rank_, root).parent;
  block_on(parent, step_ + 1, over);
  if (!over()) give_up(other_call(parent));
}

Error Flags::other_call(int rank) const {
  return {
      ErrorClass::not_same,
      text("rank {} has called another collective, or with another size or root", in_team(rank))};
}

void Flags::give_up(const Error& cause) {
  if (!failure_) failure_ = std::make_unique<Error>(cause);
  team_.context().close_if_failure(*failure_);
  throw Error(*failure_);
}

}  // namespace weft::coll::shm
