#pragma once

#include <array>

#include "core/base/block_allocator.hpp"
#include "core/base/immortal.hpp"
#include "core/base/list.hpp"
#include "core/base/slab.hpp"
#include "core/object/errhandler.hpp"
#include "core/p2p/match/envelope.hpp"
#include "core/runtime/peer.hpp"
#include "datatypes/data.hpp"

namespace weft {

class Receive;

// A message that arrived before its receive. Its protocol knows where its bytes are.
class UnexpectedMessage : public Pooled {
 public:
  // MPI_MESSAGE_NO_PROC, which has no object.
  static constexpr Index no_proc_index = 0;

  UnexpectedMessage() = default;
  UnexpectedMessage(const UnexpectedMessage&) = delete;
  UnexpectedMessage& operator=(const UnexpectedMessage&) = delete;
  virtual ~UnexpectedMessage() = default;

  // These two end the message's life, now or when its last bytes have come.
  virtual void hand_to(Receive& receive) = 0;
  virtual void drop() = 0;
  // Receives, and destroys, a published message if that is quick and cannot fail.
  virtual bool try_receive(const Data& /*data*/, Status& /*received*/) { return false; }

  // A message that a matched probe has taken out of matching has a handle until it is received.
  static UnexpectedMessage* find(Index index) { return slab_->find(index); }
  Index publish(Ref<ErrorOwner> owner) {
    index_ = slab_->add(this);
    owner_ = std::move(owner);
    return index_;
  }
  void unpublish() const { slab_->remove(index_); }
  ErrorOwner* owner() const { return owner_.get(); }

  Status status() const { return {.source = source, .tag = tag, .bytes = length}; }

  int source = 0;
  int tag = 0;
  Count length = 0;
  PeerId sender = 0;
  Index number = 0;           // by which the sender knows it
  bool sender_waits = false;  // so it may yet cancel the message

 private:
  friend class Matcher;

  static inline constinit Immortal<Slab<UnexpectedMessage>> slab_{no_proc_index + 1};

  std::uint8_t indexed_under_ = 0;  // a bit for each of the matcher's kinds of key
  Index index_ = no_proc_index;
  Ref<ErrorOwner> owner_;
  ListHook arrival_hook_;
  std::array<ListHook, 3> key_hooks_;
};

}  // namespace weft
