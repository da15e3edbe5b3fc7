#include "core/coll/shm/algorithms.hpp"
#include "core/coll/shm/provider.hpp"
#include "core/coll/shm/shm_team.hpp"

// Among few ranks, each posts its arrival and operand, and reads the others'. That is one round: a
// pair needs one cache line, and ranks that share cores one turn each.
namespace weft::coll::shm {
namespace {

// What a rank brings to a round. A longer operand lies apart.
struct Post {
  std::uint64_t short_operand;
  std::uint16_t label;
};
using Posts = std::array<Post, most_flat_ranks>;
constexpr Count nearby_bytes = sizeof(Post::short_operand);

// The size, and the low bits of the tag as in a Signature.
constexpr int size_bits = 9;
static_assert(most_flat_bytes < 1 << size_bits);
std::uint16_t label_of(Count bytes, int tag) {
  return static_cast<std::uint16_t>(Count{tag} << size_bits | bytes);
}

[[noreturn, gnu::cold]] void fail_labels(const Flags& flags, int rank, unsigned theirs,
                                         unsigned own) {
  if (theirs >> size_bits != own >> size_bits) throw flags.other_call(rank);
  throw sizes_differ(flags.in_team(rank), theirs % (1U << size_bits), own % (1U << size_bits));
}

// Operands alternate between two places. Nobody can be two rounds ahead, so that is enough.
[[gnu::always_inline]] inline void arrive(ShmTeam& shm, int parity, Post post) {
  Flag& own = *shm.region().write<Flag>(shm.layout().flag(shm.rank()));
  own.labels[parity].store(post.label, std::memory_order_relaxed);
  own.short_operands[parity].store(post.short_operand, std::memory_order_relaxed);
  shm.flags().advance();
}

// Ends the round, and fills in the posts of the other ranks.
[[gnu::always_inline]] inline void await_others(ShmTeam& shm, int parity, Posts& posts) {
  Flags& flags = shm.flags();
  const Step step = flags.step();
  const int own = shm.rank();
  const std::uint16_t label = posts[own].label;
  int odd_rank = -1;
  for (int rank = 0; rank < shm.size(); ++rank) {
    if (rank == own) continue;
    const Flag& flag = shm.region().watch<Flag>(shm.layout().flag(rank));
    // Each look takes the post too: a moment later, the line may have left for the next round.
    const auto has_come = [&] {
      const std::uint32_t word = flag.word.load(std::memory_order_acquire);
      posts[rank] = {flag.short_operands[parity].load(std::memory_order_relaxed),
                     flag.labels[parity].load(std::memory_order_relaxed)};
      return Flags::shows(word, step);
    };
    if (!flags.linger(has_come)) [[unlikely]] {
      flags.block_on(rank, step);
      has_come();
    }
    if (posts[rank].label != label) odd_rank = rank;
  }
  flags.note_passed_by_all(step);
  flags.fill_receives();
  if (odd_rank >= 0) [[unlikely]]
    fail_labels(flags, odd_rank, posts[odd_rank].label, label);
}

}  // namespace

bool fits_flat(const Operands& call, int ranks) {
  const Type& type = call.how.type();
  const Count bytes = call.count * type.size();
  // Between two ranks, one message is quicker than an arrival and an operand apart from it.
  return bytes > 0 && bytes <= (ranks > 2 ? most_flat_bytes : nearby_bytes) &&
         call.how.op->builtin() && (type.name() ? type : predefined(*type.basic())).contiguous();
}

void flat_barrier(ShmTeam& shm, int tag) {
  shm.flags().begin(tag);
  const int parity = shm.next_flat_parity();
  Posts posts;
  arrive(shm, parity, posts[shm.rank()] = {0, label_of(0, tag)});
  await_others(shm, parity, posts);
}

// It combines from rank 0 up, as the messages of so few ranks and bytes do.
void flat_allreduce(ShmTeam& shm, int tag, const Allreduce& call) {
  shm.flags().begin(tag);
  const int parity = shm.next_flat_parity();
  const int own = shm.rank();
  const Data in = call.input();
  const Count bytes = in.bytes;
  Posts posts;
  const auto operand = [&](int rank) {
    return bytes <= nearby_bytes ? reinterpret_cast<std::byte*>(&posts[rank].short_operand)
                                 : shm.region().base + shm.layout().flat_operand(rank, parity);
  };
  posts[own] = {.short_operand = 0, .label = label_of(bytes, tag)};
  if (in.layout == nullptr && bytes <= Count{longest_short_copy}) [[likely]] {
    short_copy(operand(own), in.base, static_cast<std::size_t>(bytes));
  } else {
    in.read(0, operand(own), bytes);
  }
  arrive(shm, parity, posts[own]);

  // This is done while the arrival travels.
  const Type& type = call.how.type();
  const Kernel kernel = find_kernel(*call.how.op->builtin(), *type.basic());
  const Count count = type.name() ? call.count : bytes / predefined(*type.basic()).size();
  alignas(line_size) std::array<std::byte, most_flat_bytes> packed;
  const Data out = call.output();
  std::byte* sum = out.layout == nullptr ? out.base : packed.data();

  await_others(shm, parity, posts);
  const std::byte* left = operand(0);
  for (int rank = 1; rank < shm.size(); ++rank) {
    kernel(std::exchange(left, sum), operand(rank), sum, count);
  }
  if (out.layout != nullptr) out.write(0, sum, bytes);
}

// One round, in which each rank reads p - 1 flags.
void barrier_flat(const Subteam& subteam, const Barrier& /*call*/) {
  flat_barrier(subteam.provider()->team(), subteam.provider()->tag());
}

// One round, pn bytes.
void allreduce_flat(const Subteam& subteam, const Allreduce& call) {
  flat_allreduce(subteam.provider()->team(), subteam.provider()->tag(), call);
}

}  // namespace weft::coll::shm
