#pragma once

#include "transports/net/socket.hpp"

// A provider answers only while its process is in MPI, and some never report a peer that is dead.
// So a rank asks the peer's kernel, over TCP, which answers for a process that computes or is
// stopped. No byte is sent or read on these connections, and so they need no secret.
namespace weft::ofi {

// Where a process can be asked about.
struct KeepalivePorts {
  net::SocketAddress listening;  // refuses connections once the process has ended
  std::uint16_t closed = 0;      // always refuses them, even when the other's backlog is full
};

// A process's own two ports.
class KeepaliveListener {
 public:
  KeepaliveListener() = default;
  // Throws if it cannot listen there.
  explicit KeepaliveListener(const net::Address& address);

  KeepalivePorts ports() const { return {listening_.local(), closed_.local().port}; }
  // Closes the connections that have come, which tells their makers that this process is idle.
  void report_idle() const;

 private:
  net::Socket listening_;
  net::Socket closed_;
};

// Asks about one peer. It never waits.
class Keepalive {
 public:
  enum class Host : std::uint8_t { unknown, answers, silent };
  enum class Process : std::uint8_t { unknown, exists, idle, ended };
  struct Answer {
    Host host = Host::unknown;
    Process process = Process::unknown;
  };

  // The connection that stays open is given up after `timeout` with no answer, and made again.
  Keepalive(const KeepalivePorts& ports, std::chrono::seconds timeout)
      : ports_(ports), timeout_(timeout) {}

  void ask();
  // What has come of the last `ask` so far.
  Answer answer();

 private:
  KeepalivePorts ports_;
  std::chrono::seconds timeout_;
  net::Socket to_host_;
  net::Socket to_process_;
  Answer answer_;
};

}  // namespace weft::ofi
