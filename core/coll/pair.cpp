#include "core/coll/pair.hpp"

#include "core/coll/runner.hpp"

namespace weft::coll {
namespace {

constexpr Count longest_in_pair = 2048;

bool is_sound_pair(const Collectives& collectives) {
  const Team& team = collectives.team();
  return team.size() == 2 && !collectives.inter() && !team.context().has_closure();
}

// An operation of no data sends nothing.
bool is_short(const Data& data) {
  return data.bytes > 0 && data.bytes <= longest_in_pair && data.layout == nullptr;
}

bool try_give(Collectives& pair, const Data& data) {
  const Team& team = pair.team();
  if (!try_send(team, 1 - team.rank(), pair.coming_tag(Form::blocking), data)) return false;
  pair.next_tag(Form::blocking);
  return true;
}

bool try_take(Collectives& pair, const Data& data, bool exact) {
  const Team& team = pair.team();
  Status got;
  if (!try_receive(team, 1 - team.rank(), pair.coming_tag(Form::blocking), data, got)) return false;
  pair.next_tag(Form::blocking);
  if (exact && got.bytes < data.bytes) [[unlikely]]
    throw short_message(got, data.bytes);
  return true;
}

}  // namespace

bool try_as_pair(Collectives& collectives, const Bcast& call) {
  if (!is_sound_pair(collectives) || !is_short(call.data)) return false;
  return call.root == collectives.team().rank() ? try_give(collectives, call.data)
                                                : try_take(collectives, call.data, call.exact);
}

bool try_as_pair(Collectives& collectives, const Reduce& call) {
  if (!is_sound_pair(collectives) || !call.how.is_plain()) return false;
  const Data mine = call.input();
  if (!is_short(mine)) return false;
  if (call.root != collectives.team().rank()) return try_give(collectives, mine);
  alignas(64) std::array<std::byte, longest_in_pair> theirs;
  if (!try_take(collectives, raw_bytes(theirs.data(), mine.bytes), true)) return false;
  std::array<const void*, 2> by_rank{theirs.data(), theirs.data()};
  by_rank[call.root] = call.in;
  call.how.op->apply(by_rank[0], by_rank[1], call.out, call.count, *call.how.datatype);
  return true;
}

}  // namespace weft::coll
