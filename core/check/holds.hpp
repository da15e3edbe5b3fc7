#pragma once

#include <optional>
#include <set>

#include "core/check/reporter.hpp"
#include "core/p2p/progress/engine.hpp"

namespace weft::check {

// A request that the checker keeps pending for as long as MPI allows: a standard send until its
// receive is posted, and a collective until every member has called it.
class Hold : public Request {
 public:
  // Whether only the checker keeps some part of it from ending.
  virtual bool is_holding() const = 0;
  // Those that it waits for.
  virtual std::vector<PeerId> awaited() const = 0;
  // Lets it end as it would without the check. The finding is true if what it waited for happens
  // later on; if that never happens, the mistake is another.
  virtual void loosen(std::optional<Finding> suspicion) = 0;

 protected:
  Hold(Mistake mistake, Place place) : mistake_(mistake), place_(place) {}
  Place place() const { return place_; }

  std::optional<Clock::time_point> awaited_since_;

 private:
  friend class Holds;

  Mistake mistake_;
  Place place_;
  SelfUnlinkingHook hook_;
};

// Ends the deadlocks that holds cause, and so finds the programs that depend on buffering or on a
// collective's early return. A correct program cannot deadlock however long its holds last.
//
// Once the job is known to be deadlocked, rank 0 asks every rank whom it waits for, picks a hold on
// a cycle, and has those of that site loosened for good.
class Holds {
 public:
  // Some deadlocks cannot be proved, as when a rank polls. So a hold ends in silence after this
  // time, and a site that has had a few such is no longer held.
  static constexpr std::chrono::seconds longest_hold{5};
  static constexpr int most_timeouts = 2;

  Holds(Mailbox& mailbox, Reporter& reporter);

  bool applies_to(Mistake mistake, SiteId site) const {
    return !loosened_.contains(site) && !reporter_.is_suppressed(mistake, site);
  }

  void enlist(Hold& hold);

  // For a request that the program has waited or tested for in vain.
  void review(const Request& request);
  // For a long wait in the call at `place`. `awaited` is empty if it is not known.
  void inspect(const Stall& stall, Place place, std::vector<PeerId> awaited);
  // At rank 0, once the job is deadlocked. False if no hold is to blame.
  bool try_to_end_deadlock();

 private:
  struct Blocked {
    Place place;  // of the hold, if there is one
    Place call;
    std::optional<Mistake> hold;
    std::vector<PeerId> awaited;
  };

  void loosen_all(SiteId site, const std::optional<Finding>& suspicion);
  void choose();
  std::optional<PeerId> next_on_cycle(PeerId rank) const;

  Mailbox& mailbox_;
  Reporter& reporter_;
  std::set<SiteId> loosened_;
  std::map<SiteId, int> timeouts_;
  List<Hold, SelfUnlinkingHook, &Hold::hook_> all_;
  Blocked own_;
  const Hold* awaited_ = nullptr;  // in the latest stall; it may be gone
  std::map<PeerId, Blocked> answers_;
  bool is_hopeless_ = false;
};

}  // namespace weft::check
