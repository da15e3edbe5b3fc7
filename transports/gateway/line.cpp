#include "transports/gateway/line.hpp"

#include <netdb.h>

#include <algorithm>

#include "core/base/error.hpp"
#include "transports/gateway/outgoing_connection.hpp"

namespace weft::gateway {
namespace {

// Reads only during a trade, and no byte past its message, since the socket may be the program's.
class SocketLine final : public Line, net::Watcher {
 public:
  SocketLine(GatewayContext& gateway, XmpiHost& host, net::WatchedSocket socket)
      : gateway_(gateway), host_(host), socket_(std::move(socket)) {}

  std::vector<std::byte> trade(std::span<const std::byte> mine, Deadline deadline) override {
    const LineHeader header{{}, mine.size()};
    out_.append(std::as_bytes(std::span(&header, 1)));
    out_.append(mine);
    header_ = {};
    serve(socket_.descriptor());
    const bool over = gateway_.await(
        deadline, [&] { return !failure_.empty() || (has_message() && out_.waiting() == 0); });
    socket_.watch(0, nullptr);
    if (!over) failure_ = "the other side has not answered in time";
    if (!failure_.empty()) throw Error(ErrorClass::port, failure_);
    return std::exchange(message_, {});
  }

  PeerId become_xmpi_peer(std::uint32_t context) override {
    return host_.adopt_xmpi(std::move(socket_), context);
  }

 private:
  bool has_message() const {
    return header_.is_complete() && message_.size() == header_.message.size;
  }

  bool serve(int /*descriptor*/) override {
    out_.flush(socket_);
    if (!has_message() && !read() && failure_.empty())
      failure_ = "the other side has closed its port, given up or ended";
    const std::uint32_t events =
        (has_message() ? 0U : EPOLLIN) | (out_.waiting() > 0 ? EPOLLOUT : 0U);
    socket_.watch(failure_.empty() ? events : 0, this);
    return true;
  }

  // False if no message will come.
  bool read() {
    if (!header_.is_complete()) {
      if (!header_.read(socket_)) return false;
      if (!header_.is_complete()) return true;
      failure_ = header_.message.objection();
      if (!failure_.empty()) return false;
    }
    const std::size_t missing =
        std::min(header_.message.size - message_.size(), net::Buffers::size);
    const iovec room[] = {net::piece(gateway_.buffers.received.get(), missing)};
    const ssize_t count = missing == 0 ? 0 : socket_.read(room);
    if (count > 0)
      message_.insert(message_.end(), gateway_.buffers.received.get(),
                      gateway_.buffers.received.get() + count);
    return count != net::Socket::ended;
  }

  GatewayContext& gateway_;
  XmpiHost& host_;
  net::WatchedSocket socket_;
  net::WriteBuffer out_;
  net::Partial<LineHeader> header_;
  std::vector<std::byte> message_;
  std::string failure_;
};

// The addresses of a host name, or the one that is written. Empty if there is none.
std::vector<net::Address> resolve_ipv4(EngineLock& lock, const std::string& host) {
  if (const auto written = net::Address::parse(host))
    return std::vector(written->is_v4() ? 1 : 0, *written);
  const Unlocked unlocked(lock);
  addrinfo wanted{};
  wanted.ai_family = AF_INET;
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &wanted, &first) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  std::vector<net::Address> addresses;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    if (const auto endpoint = net::SocketAddress::from(entry->ai_addr))
      addresses.push_back(endpoint->address);
  }
  return addresses;
}

Destination xmpi_destination(EngineLock& lock, std::string_view written) {
  const XmpiName name = XmpiName::read(written);
  Destination destination;
  for (const net::Address& address : resolve_ipv4(lock, name.host))
    destination.endpoints.push_back({address, name.port});
  if (destination.endpoints.empty())
    fail(ErrorClass::port, "the host \"{}\" has no IPv4 address", name.host);
  return destination;
}

}  // namespace

std::unique_ptr<Line> make_line(GatewayContext& gateway, XmpiHost& host,
                                net::WatchedSocket socket) {
  return std::make_unique<SocketLine>(gateway, host, std::move(socket));
}

std::unique_ptr<Line> connect_to_port(GatewayContext& gateway, XmpiHost& host,
                                      std::string_view name, PortProtocol protocol,
                                      Deadline deadline) {
  const bool xmpi = protocol == PortProtocol::xmpi;
  OutgoingConnection call(gateway,
                          xmpi ? xmpi_destination(gateway.lock, name) : read_port_name(name),
                          xmpi ? std::nullopt : std::optional(Purpose::port), {});
  if (!gateway.await(deadline, [&] { return call.welcomed() || call.failed(); }))
    fail(ErrorClass::port, "the port has not answered in time");
  if (call.failed()) fail(ErrorClass::port, "cannot reach the port: {}", call.failure());
  return make_line(gateway, host, call.take_socket());
}

}  // namespace weft::gateway
