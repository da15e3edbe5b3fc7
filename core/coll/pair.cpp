#include "core/coll/pair.hpp"

#include "core/coll/runner.hpp"

namespace weft::coll {
namespace {

constexpr Count longest_in_pair = 2048;

bool is_sound_pair(const TeamState& state) {
  const Team& team = state.team();
  return team.size() == 2 && !state.inter() && !team.context().has_closure();
}

// An operation of no data sends nothing.
bool is_short(const Data& data) {
  return data.bytes > 0 && data.bytes <= longest_in_pair && data.layout == nullptr;
}

bool try_give(TeamState& pair, const Data& data) {
  const Team& team = pair.team();
  if (!try_send(team, 1 - team.rank(), pair.coming_tag(Form::blocking), data)) return false;
  pair.next_tag(Form::blocking);
  return true;
}

bool try_take(TeamState& pair, const Data& data, bool exact) {
  const Team& team = pair.team();
  Status got;
  if (!try_receive(team, 1 - team.rank(), pair.coming_tag(Form::blocking), data, got)) return false;
  pair.next_tag(Form::blocking);
  if (exact && got.bytes < data.bytes) [[unlikely]]
    throw short_message(got, data.bytes);
  return true;
}

}  // namespace

bool try_as_pair(TeamState& state, const Bcast& call) {
  if (!is_sound_pair(state) || !is_short(call.data)) return false;
  return call.root == state.team().rank() ? try_give(state, call.data)
                                          : try_take(state, call.data, call.exact);
}

bool try_as_pair(TeamState& state, const Reduce& call) {
  if (!is_sound_pair(state) || !call.how.is_plain()) return false;
  const Data mine = call.input();
  if (!is_short(mine)) return false;
  if (call.root != state.team().rank()) return try_give(state, mine);
  alignas(64) std::array<std::byte, longest_in_pair> theirs;
  if (!try_take(state, raw_bytes(theirs.data(), mine.bytes), true)) return false;
  std::array<const void*, 2> by_rank{theirs.data(), theirs.data()};
  by_rank[call.root] = call.in;
  call.how.op->apply(by_rank[0], by_rank[1], call.out, call.count, *call.how.datatype);
  return true;
}

}  // namespace weft::coll
