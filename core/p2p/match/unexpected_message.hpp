#pragma once

#include <array>

#include "core/base/block_allocator.hpp"
#include "core/base/list.hpp"
#include "core/object/errhandler.hpp"
#include "core/p2p/match/envelope.hpp"
#include "core/runtime/peer.hpp"
#include "datatypes/data.hpp"

namespace weft {

class Receive;

// A message that arrived before its receive. Its protocol knows where its bytes are.
class UnexpectedMessage : public Pooled {
 public:
  using Table = HandleTable<UnexpectedMessage>;
  // MPI_MESSAGE_NO_PROC, which has no object.
  static constexpr Index no_proc_index = 0;

  UnexpectedMessage() = default;
  UnexpectedMessage(const UnexpectedMessage&) = delete;
  UnexpectedMessage& operator=(const UnexpectedMessage&) = delete;
  virtual ~UnexpectedMessage() = default;

  // These two end the message's life, now or when its last bytes have come.
  virtual void hand_to(Receive& receive) = 0;
  virtual void drop() = 0;
  // Receives, and destroys, a message that a matched probe took, if that is quick and cannot fail.
  virtual bool try_receive(const Data& /*data*/, Status& /*received*/) { return false; }

  Status status() const { return {.source = source, .tag = tag, .bytes = length}; }

  int source = 0;
  int tag = 0;
  Count length = 0;
  PeerId sender = 0;
  Index number = 0;           // by which the sender knows it
  bool sender_waits = false;  // so it may yet cancel the message
  bool refused = false;       // it is dropped because its context has been revoked
  Ref<ErrorOwner> owner;      // once a matched probe has taken it

 private:
  friend class Matcher;

  std::uint8_t indexed_under_ = 0;  // a bit for each of the matcher's kinds of key
  ListHook arrival_hook_;
  std::array<ListHook, 3> key_hooks_;
};

}  // namespace weft
