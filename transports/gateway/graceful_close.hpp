#pragma once

#include "transports/gateway/wire.hpp"
#include "transports/tcp/outbox.hpp"

namespace weft::gateway {

// A TCP connection that this side has finished with. Closing a socket that has unread input resets
// it and discards its output, so it is kept until that can do no harm.
class GracefulClose final : public Watcher {
 public:
  // It also waits for up to `grace` for the peer to close first.
  GracefulClose(Wire wire, tcp::Outbox rest, Clock::duration grace);

  bool serve(int descriptor) override;
  // Whether the peer's kernel has everything, or never will.
  bool drained() const;
  bool is_over(std::chrono::seconds timeout) const;

 private:
  Wire wire_;
  tcp::Outbox rest_;
  Clock::time_point grace_ends_;
  bool shut_ = false;
};

}  // namespace weft::gateway
