#pragma once

#include "transports/net/framed_stream.hpp"

namespace weft::gateway {

// A TCP connection that this side has finished with. Closing a socket that has unread input resets
// it and discards its output, so it is kept until that can do no harm.
class GracefulClose final : public net::Watcher {
 public:
  // It also waits for up to `grace` for the peer to close first.
  GracefulClose(net::FramedStream stream, net::Clock::duration grace);

  bool serve(int descriptor) override;
  bool drained() const { return stream_.drained(); }
  bool is_over(std::chrono::seconds timeout) const;

 private:
  net::FramedStream stream_;
  net::Clock::time_point grace_ends_;
  bool shut_ = false;
};

}  // namespace weft::gateway
