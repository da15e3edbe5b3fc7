#pragma once

#include "core/p2p/match/team.hpp"
#include "core/p2p/request/request.hpp"
#include "core/transport/transport.hpp"

namespace weft {

struct Endpoint;
struct Queued;

enum class SendMode : std::uint8_t { standard, synchronous };

// In all of these, `destination` is a rank of the team or `proc_null`, and the tag is not
// negative.

// Sends a small standard message that can leave at once, and so needs no request. If it returns
// false, nothing has been sent.
bool try_send(const Team& team, int destination, int tag, const Data& data,
              SendFlags flags = SendFlags::now);

// A blocking send.
void send(const Team& team, int destination, int tag, const Data& data,
          SendMode mode = SendMode::standard);

class Send : public Request {
 public:
  // May be called again once the request is done. The team need not outlive the call.
  void start(const Team& team, int destination, int tag, const Data& data,
             SendMode mode = SendMode::standard, SendFlags flags = SendFlags::now);
  void cancel() override;
  void detach() override;

  // False for a partitioned send that waits for the program.
  bool is_under_way() const { return destination_ != proc_null; }
  // Of the latest start: this process's address for the lane, and the message's envelope.
  ContextId address() const { return address_; }
  int destination() const { return destination_; }
  int tag() const { return envelope_.tag; }
  Count bytes() const { return data_.bytes; }

 private:
  friend class Outbox;
  friend class TaggedSender;

  void end(const Error* cause);

  Data data_;
  Ref<const Type> layout_;
  ContextId address_ = 0;
  int destination_ = proc_null;
  Engine* engine_ = nullptr;
  bool detached_ = false;
  Queued* dispatch_ = nullptr;  // while it goes over a tagged transport
  // While the receiver has yet to answer an offer:
  Endpoint* channel_ = nullptr;
  Header envelope_{};
  Index offer_ = 0;
  std::int32_t placed_ = 0;  // bytes copied directly into the receiver's buffer
};
static_assert(sizeof(Send) <= request_block_size);

}  // namespace weft
