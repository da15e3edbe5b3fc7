#include "transports/gateway/graceful_close.hpp"

#include <sys/epoll.h>

#include <array>

namespace weft::gateway {

GracefulClose::GracefulClose(Wire wire, tcp::Outbox rest, Clock::duration grace)
    : wire_(std::move(wire)), rest_(std::move(rest)), grace_ends_(Clock::now() + grace) {
  serve(wire_.descriptor());
}

bool GracefulClose::serve(int /*descriptor*/) {
  rest_.flush(wire_.socket());
  if (rest_.waiting() == 0 && !std::exchange(shut_, true)) shutdown(wire_.descriptor(), SHUT_WR);
  wire_.watch(shut_ ? EPOLLIN : EPOLLIN | EPOLLOUT, this);

  std::array<std::byte, 16384> unwanted;
  const iovec room[] = {tcp::piece(unwanted.data(), unwanted.size())};
  ssize_t count = 1;
  for (int reads = 0; reads < 1024 && count > 0; ++reads) count = wire_.socket().read(room);
  if (count == tcp::Socket::ended) wire_ = {};
  return true;
}

bool GracefulClose::drained() const {
  return !wire_ || (rest_.waiting() == 0 && wire_.socket().all_acknowledged());
}

bool GracefulClose::is_over(std::chrono::seconds timeout) const {
  return !wire_ || (Clock::now() >= grace_ends_ && drained()) || wire_.socket().is_silent(timeout);
}

}  // namespace weft::gateway
