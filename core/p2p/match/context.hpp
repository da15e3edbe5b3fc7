#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "core/p2p/match/context_id.hpp"
#include "core/runtime/peer_list.hpp"
#include "datatypes/counted.hpp"

namespace weft {

class BlockAllocator;
class ContextTable;
class Engine;
class Error;
class Matcher;
struct Loss;

// Where one communicator's messages meet its receives in this process. Messages can be sent to
// it as soon as it is open, and those left in it when it goes are dropped.
class Context : public Counted {
 public:
  // The table and the allocator are the engine's, and the table is not full.
  Context(Engine& engine, ContextTable& table, BlockAllocator& blocks);
  ~Context() override;

  Engine& engine() const { return engine_; }
  BlockAllocator& blocks() const { return blocks_; }
  ContextId id() const { return id_; }
  Matcher& matcher(Lane lane) const;

  // Says who takes part, so that their loss is noticed; only the first call counts. Messages come
  // from `remote`, which on an intracommunicator is `local`.
  void set_members(const Ref<const PeerList>& local, const Ref<const PeerList>& remote);
  // The processes that the ranks of a lane name; null before `set_members`.
  const PeerList* partners(Lane lane) const {
    return (lane == Lane::local_collective ? local_ : remote_).get();
  }
  // Leaves only the user's lane, on which each receive takes the next message whatever its tag. The
  // other lanes fail with `refusal`.
  void make_bare(const Error& refusal);
  bool bare() const { return bare_; }
  // Drops the user's messages that no receive has taken, and those that come later.
  void refuse_unreceived() const;

  // A member's death ends every collective, because survivors may be waiting for each other. Where
  // failures are tolerated that is left to the next two, since the member may have done its part.
  void note_loss(PeerId peer, const Loss& loss);
  void close_if_failed();
  // For an error in a collective's step, after which this rank's data may be spoilt.
  void close_if_failure(const Error& error);
  // Ends all that is pending on every lane, and all that comes later.
  void revoke();
  bool revoked() const { return revoked_; }

  // The members that have died, in the order in which that became known.
  const std::vector<PeerId>& failed() const { return failed_; }
  // Why the first of them has, or null.
  const Error* failure() const;
  // The first so many no longer hinder wildcards. The count never falls.
  int acknowledged() const { return acknowledged_; }
  void acknowledge(int count);
  // The death that hinders wildcards, or null.
  const Error* unacknowledged_failure() const;

  // It needs no lock.
  bool has_closure() const { return closed_.load(std::memory_order_relaxed); }
  // Why nothing can use this lane any more, or null.
  const Error* closure(Lane lane) const;
  // Why a receive from `source`, a rank or the wildcard, would wait in vain, or null. Only a lane
  // whose matcher is `troubled` can have a reason.
  const Error* obstacle(Lane lane, int source, bool stays_posted = false) const;

  Counted* owner = nullptr;          // its communicator, while that lives
  bool released = false;             // it has had one, which makes no further call
  std::function<void()> on_closure;  // its owner's; also called at a revocation
  // Is called once, when the context next gets an owner, is released or goes.
  std::function<void()> on_change;
  void note_change();

 private:
  void close(const Error& cause);
  void enforce_closure();
  void fail_doomed_receives();

  Engine& engine_;
  ContextTable& table_;
  BlockAllocator& blocks_;
  std::unique_ptr<Matcher[]> matchers_;
  ContextId id_;
  bool bare_ = false;
  bool revoked_ = false;
  Ref<const PeerList> local_;
  Ref<const PeerList> remote_;
  std::unique_ptr<Error> closure_;
  std::atomic<bool> closed_ = false;
  std::vector<PeerId> failed_;
  int acknowledged_ = 0;
};

}  // namespace weft
