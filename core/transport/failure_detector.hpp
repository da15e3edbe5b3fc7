#pragma once

#include <atomic>
#include <string>
#include <vector>

#include "core/runtime/peer.hpp"

namespace weft {

// Tells a rank of every other rank of its job that has died or exited, whether or not the two have
// exchanged a message. A rank that it has declared dead is dead, or ends when it hears of that.
class FailureDetector {
 public:
  struct Departure {
    PeerId peer;
    bool orderly;
    std::string cause;
  };

  virtual ~FailureDetector() = default;

  // Collective over the job, after its first exchange. It is the last step that needs every rank.
  virtual void start() = 0;

  bool has_news() const { return has_news_.load(std::memory_order_relaxed); }
  // Readable while it has news.
  virtual int descriptor() const = 0;
  virtual std::vector<Departure> take_news() = 0;
  // Has the whole job take a rank for dead, since this one can no longer reach it.
  virtual void accuse(PeerId peer) = 0;

  // Tells the job that all of its survivors are in MPI_Finalize. That is news too.
  virtual void announce_finalize() = 0;
  bool has_finalized() const { return has_finalized_; }
  // The coming exit is no death.
  virtual void announce_exit() = 0;
  // For a forked child, which must not keep its parent looking alive.
  virtual void forget_after_fork() = 0;

 protected:
  std::atomic<bool> has_news_ = false;
  std::atomic<bool> has_finalized_ = false;
};

}  // namespace weft
