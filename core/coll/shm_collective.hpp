#pragma once

#include <array>
#include <atomic>
#include <memory>

#include "core/coll/operations.hpp"
#include "core/p2p/match/team.hpp"
#include "core/runtime/shared_memory.hpp"

namespace weft {
class Collectives;
}

namespace weft::coll {

// Memory in which the few ranks of a team on one host meet for a blocking barrier or small
// allreduce. Each posts its arrival and operand, and reads the others'. That is one round, with no
// message: a pair needs one cache line, and ranks that share cores one turn each.
//
// A rank that has waited a while asks the latecomer for a message, and waits for that. So sleeping,
// and the report of a hang, work as they do for any receive.
class ShmCollective {
 public:
  // Within these, allreduces by messages also combine from rank 0 up, and give the same bits.
  static constexpr int most_ranks = 8;
  static constexpr Count most_bytes = 256;
  // Making one takes about as long as a few hundred barriers.
  static constexpr int uses_before_making = 512;

  // Collective. Null on every rank unless they all reach each other by rings, and get the memory.
  static std::unique_ptr<ShmCollective> make(Collectives& all);
  // The same on every rank of a correct call.
  static bool serves(const Allreduce& call, int ranks);

  ShmCollective(const ShmCollective&) = delete;
  ShmCollective& operator=(const ShmCollective&) = delete;
  ~ShmCollective();

  void barrier(int tag);
  void allreduce(int tag, const Allreduce& call);

 private:
  // What a rank brings to a round. A longer operand lies apart.
  struct Post {
    std::uint64_t short_operand;
    Count bytes;
  };
  using Posts = std::array<Post, most_ranks>;
  static constexpr Count nearby_bytes = sizeof(Post::short_operand);

  // Operands alternate between two places. Nobody can be two rounds ahead, so that is enough.
  struct alignas(32) Slot {
    // Counts the rank's arrivals, above a bit for each rank that wants to be told of the next.
    std::atomic<std::uint32_t> arrivals;
    std::array<std::atomic<std::uint16_t>, 2> sizes;
    std::array<std::atomic<std::uint64_t>, 2> short_operands;
  };
  struct Layout {
    std::array<Slot, most_ranks> slots;
    std::array<std::array<std::array<std::byte, most_bytes>, 2>, most_ranks> long_operands;
  };
  static constexpr std::uint32_t one_arrival = 1U << most_ranks;

  ShmCollective(const Team& team, Mapping memory);

  Layout& layout() const { return *reinterpret_cast<Layout*>(memory_.data()); }
  std::size_t turn() const { return left_behind_ / one_arrival % 2; }
  bool is_late(std::uint32_t arrivals) const { return arrivals - left_behind_ < one_arrival; }

  void arrive(int tag, Post post);
  // Ends the round, and fills in the posts of the other ranks.
  void await_others(int tag, Posts& posts);
  void tell(std::uint32_t ranks, int tag) const;
  void wait_for_message(int rank, int tag) const;

  const Team& team_;
  const Matcher& user_lane_;
  Mapping memory_;
  std::uint32_t left_behind_ = 0;  // `arrivals` of a rank that has yet to come to this round
};

}  // namespace weft::coll
