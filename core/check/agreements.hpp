#pragma once

#include <unordered_map>

#include "core/check/collective_call.hpp"
#include "core/check/holds.hpp"
#include "core/comm/comm.hpp"
#include "core/watch/rank_tree.hpp"

namespace weft::check {

// Whether all its members are ranks of this job. Those of another may run without the check.
inline bool is_within_job(const Comm& comm) {
  return !comm.group().peers()->has_external_peers() &&
         !comm.remote_group().peers()->has_external_peers();
}

// The members of a communicator, window or file, who make its collective calls in one order.
struct Members {
  std::uint64_t id = 0;  // the same on all of them
  Ref<const PeerList> peers;
  int rank = 0;
  std::uint64_t calls = 0;
};

// Compares the members' k-th collective calls, beside the calls themselves and without blocking.
//
// Each member's terms go up a binomial tree, whose root then tells all that everyone has called.
// Blocks of varying size are not sent. Each member adds a hash for each block that it sends, and
// subtracts one for each that it receives; only if the sum is not zero do they compare the blocks.
class Agreements {
 public:
  // Done once all members have called, and what is wrong with their calls has been printed.
  class Meeting;

  Agreements(Mailbox& mailbox, Reporter& reporter);

  // Both give nothing unless it is within the job. A revoked one has no members.
  static std::optional<std::uint64_t> id_of(Comm& comm);
  Members* members_of(Comm& comm);
  void forget(std::uint64_t id) { comms_.erase(id); }
  // A revocation rightly leaves calls and messages unmatched.
  void revoke(Comm& comm);
  bool has_revocations() const { return !revoked_.empty(); }

  std::unique_ptr<Meeting> join(Members& members, Place place, CollectiveCall call);

  // For the end of the job, when no note is on its way. All ranks take each step before any takes
  // the next. The last reports the calls that some member never made.
  void give_up() { giving_up_ = true; }
  void announce_waiting();
  void report_unmatched();

 private:
  using Key = std::pair<std::uint64_t, std::uint64_t>;  // the members' id, and the call's number

  struct Arrival {
    PeerId from;
    Terms terms;
    Place place;
    std::uint64_t balance;
    bool whole;  // its whole subtree has called
  };
  struct Round {
    // Until this member calls, only these two have anything.
    std::vector<Arrival> arrivals;
    std::vector<std::pair<Block, Place>> blocks;

    Ref<const PeerList> peers;
    RankTree tree{};
    std::vector<PeerId> absent;  // children
    CollectiveCall call;
    Place place;
    Arrival subtree{};  // with the terms of a member that knows them all, if there is one
    enum class Stage : std::uint8_t { gathering, passed_up, comparing_blocks } stage{};
    Meeting* meeting = nullptr;
    std::optional<Finding> suspicion;
  };

  void gather(const Key& key);
  void pass_up(const Key& key, const Round& round);
  void conclude(const Key& key, bool balanced);
  void compare_blocks(const Key& key);
  void finish(const Key& key);

  Mailbox& mailbox_;
  Reporter& reporter_;
  std::unordered_map<std::uint64_t, Members> comms_;
  std::map<Key, Round> rounds_;
  bool giving_up_ = false;
  std::set<std::uint64_t> revoked_;
};

class Agreements::Meeting final : public Hold {
 public:
  Meeting(Round& round, Place place) : Hold(Mistake::synchronization, place), round_(&round) {}
  ~Meeting() override {
    if (round_ != nullptr) round_->meeting = nullptr;
  }

  bool is_holding() const override { return may_loosen; }
  std::vector<PeerId> awaited() const override;
  void loosen(std::optional<Finding> suspicion) override;

  bool may_loosen = true;

 private:
  Round* round_;
};

}  // namespace weft::check
