#pragma once

#include "core/p2p/match/team.hpp"
#include "core/p2p/request/request.hpp"
#include "core/transport/transport.hpp"

namespace weft {

struct Endpoint;

enum class SendMode : std::uint8_t { standard, synchronous };

// In all of these, `destination` is a rank of the team or `proc_null`, and the tag is not
// negative. The engine defines them.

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
  // Of the latest start: this process's address for the lane, and the message.
  ContextId address() const { return address_; }
  int destination() const { return destination_; }
  const Header& envelope() const { return envelope_; }
  const Data& data() const { return data_; }

  // For the protocols.
  void end(const Error* cause);
  void note_cancelled() { status_.cancelled = true; }
  // What its protocol keeps while it is under way.
  struct {
    void* operation = nullptr;
    Index number = 0;
    std::int32_t copied = 0;
  } state;

 private:
  Data data_;
  Ref<const Type> layout_;
  Header envelope_{};
  ContextId address_ = 0;
  int destination_ = proc_null;
  Engine* engine_ = nullptr;
  Endpoint* to_ = nullptr;
  bool detached_ = false;
};
static_assert(sizeof(Send) <= 192, "three cache lines");

}  // namespace weft
