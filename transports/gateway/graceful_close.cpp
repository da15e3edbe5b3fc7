#include "transports/gateway/graceful_close.hpp"

#include <array>

namespace weft::gateway {

GracefulClose::GracefulClose(net::FramedStream stream, net::Clock::duration grace)
    : stream_(std::move(stream)), grace_ends_(net::Clock::now() + grace) {
  serve(stream_.socket.descriptor());
}

bool GracefulClose::serve(int /*descriptor*/) {
  stream_.flush();
  if (stream_.out.waiting() == 0 && !std::exchange(shut_, true))
    shutdown(stream_.socket.descriptor(), SHUT_WR);
  stream_.watch(true, this);

  std::array<std::byte, 16384> unwanted;
  const iovec room[] = {net::piece(unwanted.data(), unwanted.size())};
  ssize_t count = 1;
  for (int reads = 0; reads < 1024 && count > 0; ++reads) count = stream_.socket.read(room);
  if (count == net::Socket::ended) stream_.socket = {};
  return true;
}

bool GracefulClose::is_over(std::chrono::seconds timeout) const {
  return !stream_.socket || (net::Clock::now() >= grace_ends_ && drained()) ||
         stream_.socket.is_silent(timeout);
}

}  // namespace weft::gateway
