#include "transports/gateway/line.hpp"

#include <netdb.h>
#include <sys/epoll.h>

#include <algorithm>

#include "core/base/engine_lock.hpp"
#include "core/base/error.hpp"
#include "transports/gateway/call.hpp"
#include "transports/tcp/outbox.hpp"

namespace weft::gateway {
namespace {

// Reads only during a trade, and no byte past its message, since the socket may be the program's.
class WireLine final : public Line, Watcher {
 public:
  WireLine(Hub& hub, XmpiHost& host, Wire wire) : hub_(hub), host_(host), wire_(std::move(wire)) {}

  std::vector<std::byte> trade(std::span<const std::byte> mine, Deadline deadline) override {
    const Heading heading{{}, mine.size()};
    out_.append(std::as_bytes(std::span(&heading, 1)));
    out_.append(mine);
    heading_ = {};
    serve(wire_.descriptor());
    const bool over = hub_.await(
        deadline, [&] { return !failure_.empty() || (has_message() && out_.waiting() == 0); });
    wire_.watch(0, nullptr);
    if (!over) failure_ = "the other side has not answered in time";
    if (!failure_.empty()) throw Error(ErrorClass::port, failure_);
    return std::exchange(message_, {});
  }

  PeerId become_xmpi_peer(std::uint32_t context) override {
    return host_.adopt_xmpi(std::move(wire_), context);
  }

 private:
  bool has_message() const {
    return heading_.is_complete() && message_.size() == heading_.message.size;
  }

  bool serve(int /*descriptor*/) override {
    out_.flush(wire_.socket());
    if (!has_message() && !read() && failure_.empty())
      failure_ = "the other side has closed its port, given up or ended";
    const std::uint32_t events =
        (has_message() ? 0U : EPOLLIN) | (out_.waiting() > 0 ? EPOLLOUT : 0U);
    wire_.watch(failure_.empty() ? events : 0, this);
    return true;
  }

  // False if no message will come.
  bool read() {
    if (!heading_.is_complete()) {
      if (!heading_.read(wire_.socket())) return false;
      if (!heading_.is_complete()) return true;
      failure_ = heading_.message.objection();
      if (!failure_.empty()) return false;
    }
    const std::size_t missing = std::min(heading_.message.size - message_.size(), Hub::buffer_size);
    const iovec room[] = {tcp::piece(hub_.received.get(), missing)};
    const ssize_t count = missing == 0 ? 0 : wire_.socket().read(room);
    if (count > 0)
      message_.insert(message_.end(), hub_.received.get(), hub_.received.get() + count);
    return count != tcp::Socket::ended;
  }

  Hub& hub_;
  XmpiHost& host_;
  Wire wire_;
  tcp::Outbox out_;
  tcp::Arriving<Heading> heading_;
  std::vector<std::byte> message_;
  std::string failure_;
};

Destination xmpi_destination(std::string_view written) {
  const XmpiName name = XmpiName::read(written);
  Destination destination;
  for (const tcp::Address& address : resolve_ipv4(name.host))
    destination.endpoints.push_back({address, name.port});
  if (destination.endpoints.empty())
    fail(ErrorClass::port, "the host \"{}\" has no IPv4 address", name.host);
  return destination;
}

}  // namespace

std::vector<tcp::Address> resolve_ipv4(const std::string& host) {
  if (const auto written = tcp::Address::parse(host))
    return std::vector(written->is_v4() ? 1 : 0, *written);
  const Unlocked unlocked;
  addrinfo wanted{};
  wanted.ai_family = AF_INET;
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  if (getaddrinfo(host.c_str(), nullptr, &wanted, &first) != 0) return {};
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner(first, freeaddrinfo);
  std::vector<tcp::Address> addresses;
  for (const addrinfo* entry = first; entry != nullptr; entry = entry->ai_next) {
    if (const auto endpoint = tcp::SocketAddress::from(entry->ai_addr))
      addresses.push_back(endpoint->address);
  }
  return addresses;
}

std::unique_ptr<Line> make_line(Hub& hub, XmpiHost& host, Wire wire) {
  return std::make_unique<WireLine>(hub, host, std::move(wire));
}

std::unique_ptr<Line> call_port(Hub& hub, XmpiHost& host, std::string_view name,
                                PortProtocol protocol, Deadline deadline) {
  const bool xmpi = protocol == PortProtocol::xmpi;
  Call call(hub, xmpi ? xmpi_destination(name) : read_port_name(name),
            xmpi ? std::nullopt : std::optional(Purpose::port), {});
  if (!hub.await(deadline, [&] { return call.welcomed() || call.failed(); }))
    fail(ErrorClass::port, "the port has not answered in time");
  if (call.failed()) fail(ErrorClass::port, "cannot reach the port: {}", call.failure());
  return make_line(hub, host, call.take_wire());
}

}  // namespace weft::gateway
