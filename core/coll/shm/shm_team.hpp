#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/coll/shm/fan_in.hpp"
#include "core/coll/shm/flags.hpp"
#include "core/coll/shm/vector.hpp"
#include "core/runtime/shared_memory.hpp"

namespace weft::coll::shm {

// What the ranks of a call must agree on. They compare it on the way up a tree.
enum class Kind : std::uint8_t { bcast, reduce, allreduce, allgather, alltoall };
struct Signature {
  // Below the size are the kind and the low bits of the tag. So a rank that has left out a call, as
  // one whose count is 0 does, cannot take part in it with the operand of its next.
  static constexpr int kind_bits = 3;
  static constexpr int call_bits = 16;
  // For a rank whose own arguments disagree. It equals nothing, not even itself.
  static constexpr std::uint64_t odd = ~std::uint64_t{0};

  static std::uint64_t of(Kind kind, Count size) {
    return static_cast<std::uint64_t>(size) << call_bits | static_cast<std::uint64_t>(kind);
  }
  static std::uint64_t with_tag(std::uint64_t signature, int tag) {
    return signature | (static_cast<std::uint64_t>(tag) << kind_bits) % (1U << call_bits);
  }
  static Count size_in(std::uint64_t signature) {
    return static_cast<Count>(signature >> call_bits);
  }
};

// Some items of a vector, which are combined on the way up.
struct Contribution {
  const Vector* vector = nullptr;
  Count first = 0;
  Count count = 0;
};

[[gnu::cold]] Error sizes_differ(int rank, Count theirs, Count mine);

// The ranks of a team on one host, in their shared memory.
//
// They meet by walking up a tree. The last child to come to a node does the node's work and goes
// on, and the last at the root releases all. So nobody waits on the way up, and ranks that share
// cores need one turn each.
//
// Meetings part time into rounds. In a round, ranks write the `coming` side of stages and windows,
// and read the `past` side, which was written in the round before.
class ShmTeam {
 public:
  // The ranks of one NUMA node, which copy each window once for all of them.
  struct Relay {
    int number;
    int ranks;
    int position;
  };
  // The ring of broadcasts, as far as this rank has come.
  struct Ring {
    std::uint64_t slots_used = 0;
    std::vector<Step> freed_at{};  // by slot: the step that a rank takes once it has read it
  };

  // The team and the list of members are as for Flags.
  ShmTeam(const Team& team, std::span<const int> members, const Layout& layout, Mapping memory,
          Observer* observer = nullptr);
  ShmTeam(const ShmTeam&) = delete;
  ShmTeam& operator=(const ShmTeam&) = delete;

  int rank() const { return flags_.rank(); }
  int size() const { return layout_.ranks(); }
  const Layout& layout() const { return layout_; }
  const Region& region() const { return region_; }
  Flags& flags() { return flags_; }
  Ring& ring() { return ring_; }
  const FanIn& tree() const { return ordered_; }
  const std::optional<Relay>& relay() const { return relay_; }

  // Comes first in each operation.
  void begin(int tag) {
    flags_.begin(tag);
    if (flags_.step() >= survey_at_) [[unlikely]]
      survey();
  }
  // Collective, between operations. Results stay the same.
  void follow(std::span<const Place> places);

  int coming() const { return parity_; }
  int past() const { return 1 - parity_; }
  int next_flat_parity() { return flat_parity_ ^= 1; }

  // These two end a round.
  void barrier();
  // Returns whether the signatures agree. If so, `result` has the combined contributions.
  bool meet(std::uint64_t signature, const Contribution& own = {});
  const std::byte* result(const Contribution& own) const;
  // Of the latest meeting, whose signatures did not agree.
  Error disagreement() const { return disagreement(layout_.meeting(past())); }

  // Only the root waits, and has its output written. The vector fits a cell.
  std::optional<Error> reduce_to(int root, const Vector& vector);

 private:
  struct Taker {
    int root = 0;
    Step step = 0;
  };

  Count cell(const Generation& generation, int number) const {
    return generation.cells + number * line_size;
  }
  Count operand(const Generation& generation, int number, int parity, Count bytes) const;
  bool is_last_at(const Generation& generation, const FanIn::Node& node) const;
  void climb(const Generation& generation, std::uint64_t signature, const Contribution& own);
  void end_round(Count release);
  Error disagreement(const Generation& generation) const;
  void survey();

  Layout layout_;
  Mapping memory_;
  Region region_;
  Flags flags_;
  Step survey_at_;
  int flat_parity_ = 0;
  int parity_ = 0;
  FanIn ordered_;
  FanIn by_place_;
  std::optional<Relay> relay_;
  Ring ring_;
  std::uint64_t reductions_ = 0;
  std::array<Taker, 2> takers_;  // of the last reduction in each half of the generations
};

}  // namespace weft::coll::shm
