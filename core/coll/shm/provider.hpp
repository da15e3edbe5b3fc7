#pragma once

#include <memory>
#include <span>

#include "core/coll/hosts.hpp"
#include "core/p2p/match/team.hpp"
#include "datatypes/count.hpp"

namespace weft::coll::shm {

class ShmTeam;

// Gives the ranks that a team has on this host their shared memory, once their calls have shown
// that it pays. All of them count the same calls, and so make it in the same one.
class Provider {
 public:
  // What calls must add up to. A short one counts 1.
  static constexpr int price = 512;

  // The team is borrowed. Nothing is on offer until `place`.
  explicit Provider(const Team& team);
  // For tests: it has the memory from the start.
  Provider(const Team& team, std::unique_ptr<ShmTeam> made);
  ~Provider();

  // The spread is the team's, and is borrowed.
  void place(const Spread& spread);

  // What the memory serves, or would if it were made. These are the same on all of the ranks.
  bool offers_flat() const { return flat_; }
  bool offers_stages() const { return staged_; }
  bool is_made() const { return made_ != nullptr; }
  // Collective, for a call that the memory could serve. Returns whether there is memory now.
  bool earn(int worth);

  // The tag of the present blocking call.
  void set_tag(int tag) { tag_ = tag; }
  int tag() const { return tag_; }

  // Both throw if the context has been closed.
  ShmTeam& team() const;
  // For an algorithm's first step.
  ShmTeam& begin() const;
  // Null unless the memory has been made, and serves flat rounds of the whole team.
  ShmTeam* flat_team() const { return flat_team_; }
  // For a context that has been closed, since the short way to a flat round does not ask.
  void withdraw_flat_team() { flat_team_ = nullptr; }

 private:
  int size() const { return members_.empty() ? team_.size() : static_cast<int>(members_.size()); }
  Count stage_within_cap() const;
  bool reaches_by_rings() const;
  void make();

  const Team& team_;
  std::span<const int> members_;  // empty for the whole team
  bool flat_ = false;
  bool staged_ = false;
  bool oversubscribed_ = false;
  int earned_ = 0;
  int tag_ = 0;
  Count charge_ = 0;
  std::unique_ptr<ShmTeam> made_;
  ShmTeam* flat_team_ = nullptr;
};

}  // namespace weft::coll::shm
