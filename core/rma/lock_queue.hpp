#pragma once

#include <deque>
#include <vector>

#include "core/p2p/match/team.hpp"
#include "core/rma/latches.hpp"
#include "datatypes/count.hpp"

namespace weft::rma {

// Takes this process's lock for the origins that ask by command. It grants in order, except that
// readers enter together.
class LockQueue {
 public:
  LockQueue(const Team& team, EpochLock& lock) : team_(team), lock_(lock) {}

  void ask(int origin, int reply_tag, LockType type);
  void release(LockType type);
  // The readers that wait are to pass the writers that do.
  void insist();
  // Grants what can be granted now. Once a rank has died, which may be the holder, it refuses the
  // rest.
  void admit();

 private:
  struct Asker {
    int origin;
    int reply_tag;
  };

  // Neighbours that wait go first, and nudge once they have the lock.
  void admit_in_turn();
  void grant(Asker asker) const { answer(asker, 1); }
  void refuse_all();
  void answer(Asker asker, Count bytes) const;

  const Team& team_;
  EpochLock& lock_;
  std::deque<Asker> writers_;
  std::vector<Asker> readers_;
  std::size_t writers_before_readers_ = 0;
};

}  // namespace weft::rma
