#include "core/coll/shm_collective.hpp"

#include <bit>

#include "core/coll/sharing.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/p2p/request/send.hpp"
#include "core/runtime/job.hpp"

namespace weft::coll {
namespace {

// ExternalPeers are left out, since their death must end a collective.
bool reaches_all_by_rings(const Team& team) try {
  if (team.peers()->has_external_peers()) return false;
  Engine& engine = team.engine();
  for (int rank = 0; rank < team.size(); ++rank) {
    if (rank != team.rank() && !engine.writes_ring_to(team.peer(rank))) return false;
  }
  return true;
} catch (const Error&) {
  return false;  // Messages may do without the link that could not be made.
}

// A rank that is always the last to come makes no other progress. And programs count on a barrier
// not to overtake small messages.
[[gnu::noinline]] void catch_up(const Team& team) {
  Engine& engine = team.engine();
  engine.progress(PollDepth::quick);
  for (int rank = 0; rank < team.size(); ++rank) {
    const Endpoint* to = engine.endpoint(team.peer(rank));
    if (to != nullptr) wait_until(engine, [&] { return !to->is_backlogged(); });
  }
}

[[noreturn, gnu::cold]] void fail_sizes(int rank, Count theirs, Count mine) {
  fail(theirs > mine ? ErrorClass::truncate : ErrorClass::not_same,
       "rank {} gave {} bytes where this rank expects {}: the ranks' counts or calls differ", rank,
       theirs, mine);
}

}  // namespace

ShmCollective::ShmCollective(const Team& team, Mapping memory)
    : team_(team), user_lane_(team.context().matcher(Lane::user)), memory_(std::move(memory)) {
  ++team_.engine().config().job->optional_mappings;
}

ShmCollective::~ShmCollective() { --team_.engine().config().job->optional_mappings; }

std::unique_ptr<ShmCollective> ShmCollective::make(Collectives& all) {
  const Team& team = all.team();
  const Job* job = team.engine().config().job;
  if (job == nullptr || all.inter() || team.size() < 2 || team.size() > most_ranks) return nullptr;
  // Each takes one of the kernel's 65,530 mappings.
  constexpr int most_shm_collectives = 1024;
  int able = job->optional_mappings < most_shm_collectives && reaches_all_by_rings(team) ? 1 : 0;
  all.allreduce(&able, &able, 1, Basic::int_, Builtin::min);
  if (able == 0) return nullptr;
  Mapping memory = share_memory(all, "weft-coll", sizeof(Layout), Need::optional);
  return std::unique_ptr<ShmCollective>(memory ? new ShmCollective(team, std::move(memory))
                                               : nullptr);
}

bool ShmCollective::serves(const Allreduce& call, int ranks) {
  const Type& type = call.how.type();
  const Count bytes = call.count * type.size();
  // Between two ranks, one message is quicker than an arrival and an operand apart from it.
  return bytes > 0 && bytes <= (ranks > 2 ? most_bytes : nearby_bytes) && call.how.op->builtin() &&
         (type.name() ? type : predefined(*type.basic())).contiguous();
}

[[gnu::always_inline]] inline void ShmCollective::arrive(int tag, Post post) {
  Engine& engine = team_.engine();
  if (!engine.may_skip_poll()) [[unlikely]]
    catch_up(team_);
  Slot& own = layout().slots[team_.rank()];
  own.sizes[turn()].store(static_cast<std::uint16_t>(post.bytes), std::memory_order_relaxed);
  own.short_operands[turn()].store(post.short_operand, std::memory_order_relaxed);
  const std::uint32_t before =
      own.arrivals.exchange(left_behind_ + one_arrival, std::memory_order_acq_rel);
  if (before != left_behind_) [[unlikely]]
    tell(before % one_arrival, tag);
}

[[gnu::always_inline]] inline void ShmCollective::await_others(int tag, Posts& posts) {
  Engine& engine = team_.engine();
  const std::size_t this_turn = turn();
  const Count bytes = posts[team_.rank()].bytes;
  int odd_rank = -1;
  for (int rank = 0; rank < team_.size(); ++rank) {
    if (rank == team_.rank()) continue;
    const Slot& slot = layout().slots[rank];
    // Each look takes the post too: a moment later, the line may have left for the next round.
    const auto has_come = [&] {
      const std::uint32_t arrivals = slot.arrivals.load(std::memory_order_acquire);
      posts[rank] = {slot.short_operands[this_turn].load(std::memory_order_relaxed),
                     slot.sizes[this_turn].load(std::memory_order_relaxed)};
      return !is_late(arrivals);
    };
    if (!has_come() && !engine.linger(has_come)) [[unlikely]] {
      wait_for_message(rank, tag);
      if (!has_come()) fail(ErrorClass::not_same, "rank {} has called another collective", rank);
    }
    if (posts[rank].bytes != bytes) odd_rank = rank;
  }
  left_behind_ += one_arrival;
  // Programs count on a barrier to fill the receives whose messages were sent before it.
  if (!user_lane_.only_keeps()) [[unlikely]]
    engine.progress(PollDepth::quick);
  if (odd_rank >= 0) [[unlikely]]
    fail_sizes(odd_rank, posts[odd_rank].bytes, bytes);
}

void ShmCollective::barrier(int tag) {
  Posts posts;
  arrive(tag, posts[team_.rank()] = {});
  await_others(tag, posts);
}

void ShmCollective::allreduce(int tag, const Allreduce& call) {
  const Data in = call.input();
  const Count bytes = in.bytes;
  Posts posts;
  const auto operand = [&, this_turn = turn()](int rank) {
    return bytes <= nearby_bytes ? reinterpret_cast<std::byte*>(&posts[rank].short_operand)
                                 : layout().long_operands[rank][this_turn].data();
  };
  posts[team_.rank()] = {.short_operand = 0, .bytes = bytes};
  if (in.layout == nullptr && bytes <= Count{longest_short_copy}) [[likely]] {
    short_copy(operand(team_.rank()), in.base, static_cast<std::size_t>(bytes));
  } else {
    in.read(0, operand(team_.rank()), bytes);
  }
  arrive(tag, posts[team_.rank()]);

  // This is done while the arrival travels.
  const Type& type = call.how.type();
  const Kernel kernel = find_kernel(*call.how.op->builtin(), *type.basic());
  const Count count = type.name() ? call.count : bytes / predefined(*type.basic()).size();
  alignas(64) std::array<std::byte, most_bytes> packed;
  const Data out = call.output();
  std::byte* sum = out.layout == nullptr ? out.base : packed.data();

  await_others(tag, posts);
  const std::byte* left = operand(0);
  for (int rank = 1; rank < team_.size(); ++rank) {
    kernel(std::exchange(left, sum), operand(rank), sum, count);
  }
  if (out.layout != nullptr) out.write(0, sum, bytes);
}

[[gnu::noinline]] void ShmCollective::tell(std::uint32_t ranks, int tag) const {
  for (; ranks != 0; ranks &= ranks - 1) send(team_, std::countr_zero(ranks), tag, {});
}

[[gnu::noinline]] void ShmCollective::wait_for_message(int rank, int tag) const {
  std::atomic<std::uint32_t>& arrivals = layout().slots[rank].arrivals;
  std::uint32_t seen = arrivals.load(std::memory_order_acquire);
  do {
    if (!is_late(seen)) return;
  } while (!arrivals.compare_exchange_weak(seen, seen | 1U << team_.rank()));
  receive(team_, rank, tag, {});
}

}  // namespace weft::coll
