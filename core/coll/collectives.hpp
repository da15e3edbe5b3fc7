#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "core/coll/hosts.hpp"
#include "core/coll/tags.hpp"
#include "core/p2p/match/team.hpp"
#include "core/p2p/request/request.hpp"
#include "datatypes/reduce.hpp"

namespace weft {

namespace coll {
class ShmCollective;
enum class Form : std::uint8_t { blocking, non_blocking, persistent };
}  // namespace coll

// What one communicator needs to run collectives. Making one sends nothing, and an operation that
// is under way holds its own references, so it may outlive this object.
//
// The operations here are those that the engine itself uses. They move plain bytes, block and
// throw on failure. On an intercommunicator they have MPI's meaning: what a process gets comes from
// the remote group. The program's operations are in core/coll/operations.hpp.
class Collectives {
 public:
  // The teams may be on any lane. For an intercommunicator both have this process's one context
  // and its local rank; `remote` has the peers and ids of the other group, `local` of its own.
  explicit Collectives(const Team& team);
  Collectives(const Team& remote, const Team& local);
  Collectives(const Collectives&) = delete;
  Collectives& operator=(const Collectives&) = delete;
  ~Collectives();

  bool inter() const { return local_ != nullptr; }
  // Reaches the remote group on an intercommunicator.
  const Team& team() const { return team_; }
  // Collectives within this process's own group. One side may use them without the other.
  Collectives& local() { return inter() ? *local_ : *this; }

  void barrier();
  // On an intercommunicator the sending group passes `weft::root` or `proc_null`.
  void bcast(void* buffer, Count bytes, int root_rank);
  // `mine` may be this rank's place in `all`.
  void allgather(const void* mine, void* all, Count bytes_each);
  // `all` gets `bytes[rank]` from each rank, one block after the other.
  void allgatherv(const void* mine, Count my_bytes, void* all, std::span<const Count> bytes);
  // `mine` may be `result`.
  void allreduce(const void* mine, void* result, Count count, Basic type, Builtin op);
  void alltoall(const void* out, void* in, Count bytes_each);
  // The blocks of each buffer follow one another.
  void alltoallv(const void* out, std::span<const Count> out_bytes, void* in,
                 std::span<const Count> in_bytes);

  // Starts an allgather. The request is the engine's own: it may be done on return, and it and
  // both buffers must stay until it is.
  std::unique_ptr<Request> iallgather(const void* mine, void* all, Count bytes_each);

  static constexpr std::uint32_t tags_in_range = std::uint32_t{1} << 29;

  // Members start collectives in one order, so a running number keeps concurrent ones apart. Each
  // form counts in a range of its own: a persistent operation keeps its tag for life, and programs
  // that ran on MPICH may start a non-blocking one before a barrier here and after it there.
  int next_tag(coll::Form form) {
    const int tag = coming_tag(form);
    skip_tags(form, 1);
    return tag;
  }
  int coming_tag(coll::Form form) const {
    const auto range = static_cast<std::uint32_t>(form);
    return static_cast<int>(range * tags_in_range + started_[range] % tags_in_range);
  }
  void skip_tags(coll::Form form, std::uint32_t count) {
    started_[static_cast<std::size_t>(form)] += count;
  }

  // The lap of the coming non-blocking tag.
  coll::TagLap& coming_lap() {
    const std::uint64_t number = started(coll::Form::non_blocking) / tags_in_range;
    if (!lap_ || lap_->number() != number) [[unlikely]]
      lap_ = make_ref<coll::TagLap>(number, lap_.get());
    return *lap_;
  }
  // Draws a persistent tag. Where those wrap, it blocks until the members know which are in use.
  void reserve_tag(coll::ReservedTag& reserved);

  // Collective, for each operation that a ShmCollective could serve. Null until there have been
  // enough.
  coll::ShmCollective* shm_collective() {
    return shm_collective_ ? shm_collective_.get() : earn_shm_collective();
  }

  const coll::Spread& spread() {
    if (!spread_) [[unlikely]]
      spread_ = coll::Spread::of(team_);
    return *spread_;
  }

 private:
  Collectives(const Team& team, Lane lane);

  coll::ShmCollective* earn_shm_collective();
  std::uint64_t started(coll::Form form) const { return started_[static_cast<std::size_t>(form)]; }
  std::vector<int> gather_reserved_tags();

  Team team_;
  std::array<std::uint64_t, 3> started_{};  // by form
  Ref<coll::TagLap> lap_;
  coll::SelfUnlinkingList<coll::ReservedTag> reserved_;
  std::vector<int> reserved_at_wrap_;  // by any member; sorted
  int shm_collective_uses_ = 0;
  std::unique_ptr<coll::ShmCollective> shm_collective_;
  std::unique_ptr<Collectives> local_;
  std::optional<coll::Spread> spread_;
};

// An allgather among some ranks of a team, on the team's own lane and with the caller's tag.
// `members` is the same list on each of them and holds the caller's rank; `all` is in its order.
void allgather_among(const Team& team, std::span<const int> members, int tag, const void* mine,
                     void* all, Count bytes_each);

}  // namespace weft
