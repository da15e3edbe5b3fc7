#include "transports/ofi/keepalive.hpp"

#include <cerrno>

#include "core/base/error.hpp"

namespace weft::ofi {

KeepaliveListener::KeepaliveListener(const net::Address& address)
    : listening_(net::Socket::listen(address)), closed_(net::Socket::bind(address)) {
  if (!listening_ || !closed_) fail_system("listen for keep-alive connections");
}

void KeepaliveListener::report_idle() const {
  // A flood of connections must not hold the process.
  constexpr int most = 4096;
  for (int count = 0; count < most && listening_.accept(); ++count) {
  }
}

void Keepalive::ask() {
  // A new attempt each time, since the kernel's own would come ever more rarely.
  to_host_ = net::Socket::start_connecting({ports_.listening.address, ports_.closed});
  // A shortage in this process says nothing of the peer.
  const bool asked = to_host_ || errno == ENETUNREACH || errno == EHOSTUNREACH || errno == ENETDOWN;
  if (answer_.process != Process::exists) {
    to_process_ = net::Socket::start_connecting(ports_.listening);
    if (to_process_) to_process_.probe_when_idle(timeout_);
  }
  answer_ = {.host = asked ? Host::silent : Host::unknown};
}

Keepalive::Answer Keepalive::answer() {
  if (to_host_ && to_host_.take_error() == ECONNREFUSED) answer_.host = Host::answers;
  if (!to_process_) return answer_;
  if (net::Partial<char>().read(to_process_)) {
    if (to_process_.is_established()) answer_.process = Process::exists;
    return answer_;
  }
  // A reset may also come from a full backlog, so only a new connection's refusal counts.
  answer_.process = errno == 0              ? Process::idle
                    : errno == ECONNREFUSED ? Process::ended
                                            : Process::unknown;
  to_process_ = {};
  return answer_;
}

}  // namespace weft::ofi
