#pragma once

#include <atomic>
#include <memory>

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

  // A member's death ends every collective, because survivors may be waiting for each other.
  void note_loss(PeerId peer, const Loss& loss);
  // It needs no lock.
  bool has_closure() const { return closed_.load(std::memory_order_relaxed); }
  // Why nothing can use this lane any more, or null.
  const Error* closure(Lane lane) const;
  // Why a receive from `source`, a rank or the wildcard, would wait in vain, or null. Only a lane
  // whose matcher is `troubled` can have a reason.
  const Error* obstacle(Lane lane, int source) const;

  Counted* owner = nullptr;  // its communicator, while that lives

 private:
  void close(const Error& cause);
  void fail_doomed_receives();

  Engine& engine_;
  ContextTable& table_;
  BlockAllocator& blocks_;
  std::unique_ptr<Matcher[]> matchers_;
  ContextId id_;
  bool bare_ = false;
  Ref<const PeerList> local_;
  Ref<const PeerList> remote_;
  std::unique_ptr<Error> closure_;
  std::atomic<bool> closed_ = false;
  std::unique_ptr<Error> dead_source_;  // the first of `remote_` to die
};

}  // namespace weft
