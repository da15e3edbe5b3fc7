#include "transports/gateway/port.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <deque>

#include "core/base/error.hpp"
#include "core/base/settings.hpp"

namespace weft::gateway {
namespace {

bool is_wildcard(const net::Address& address) {
  return address.text() == "0.0.0.0" || address.text() == "::";
}

// Clients wait their turn in a queue.
class QueueingPort : public Port, protected net::Watcher {
 public:
  QueueingPort(GatewayContext& gateway, XmpiHost& host) : gateway_(gateway), host_(host) {}

  const std::string& name() const override { return name_; }

  std::unique_ptr<Line> accept(Deadline deadline) override {
    gateway_.make_progress([] { return true; });  // Drops the clients that have given up.
    if (!gateway_.await(deadline, [&] { return closed_ || !waiting_.empty(); })) return nullptr;
    if (closed_) fail(ErrorClass::port, "the port has been closed");
    net::WatchedSocket socket = std::move(waiting_.front());
    waiting_.pop_front();
    socket.watch(0, nullptr);
    return make_line(gateway_, host_, std::move(socket));
  }

  void close() override {
    closed_ = true;
    waiting_.clear();
  }

 protected:
  GatewayContext& gateway_;
  XmpiHost& host_;
  std::string name_;
  std::deque<net::WatchedSocket> waiting_;
  bool closed_ = false;
};

class WeftPort final : public QueueingPort {
 public:
  WeftPort(GatewayContext& gateway, XmpiHost& host, Authenticator& process)
      : QueueingPort(gateway, host),
        authenticator_(process, std::bind_front(&WeftPort::receive, this)) {}

  void open(const PortOptions& options) {
    Destination own{gateway_.job.host_of(gateway_.job.self()),
                    authenticator_.listen_locally(),
                    authenticator_.secret(),
                    {}};
    if (options.beyond_host) {
      own.endpoints = authenticator_.listen(addresses_for(options.address), options.number);
      if (own.endpoints.empty() && !options.address.empty())
        fail(ErrorClass::port, "ip_address {} is not an address of this host", options.address);
    }
    name_ = write_port_name(own);
  }

  PortProtocol protocol() const override { return PortProtocol::weft; }

  void close() override {
    authenticator_.stop_listening();
    QueueingPort::close();
  }

 private:
  // Further clients are told to connect again, and so cost no descriptor meanwhile.
  static constexpr std::size_t max_waiting = 512;

  static std::vector<net::Address> addresses_for(const std::string& written) {
    if (!written.empty()) {
      const auto address = net::Address::parse(written);
      if (!address)
        fail(ErrorClass::info_value, "ip_address \"{}\" is not an IPv4 or IPv6 address", written);
      if (!is_wildcard(*address)) return {*address};
    }
    std::vector<net::Address> addresses = outward_addresses();
    addresses.insert(addresses.begin(), net::loopback);
    return addresses;
  }

  void receive(net::WatchedSocket socket, const Proof& proof) {
    const bool room = waiting_.size() < max_waiting;
    socket.send(Reply::make(room ? Reply::Answer::welcome : Reply::Answer::later, proof,
                            authenticator_.secret()));
    if (!room) return;
    if (!socket.is_local()) socket.probe_when_idle(gateway_.timeout);
    socket.watch(EPOLLRDHUP, this);
    waiting_.push_back(std::move(socket));
  }

  // A client has stopped waiting.
  bool serve(int descriptor) override {
    const auto gone = std::ranges::find(waiting_, descriptor, &net::WatchedSocket::descriptor);
    if (gone->is_ready(EPOLLRDHUP)) waiting_.erase(gone);
    return true;
  }

  Authenticator authenticator_;
};

// Its callers can prove nothing, so all but the next one are left with the kernel.
class XmpiPort final : public QueueingPort {
 public:
  XmpiPort(GatewayContext& gateway, XmpiHost& host, const PortOptions& options)
      : QueueingPort(gateway, host) {
    const auto address =
        options.address.empty() ? net::loopback : net::Address::parse(options.address);
    if (!address || !address->is_v4())
      fail(ErrorClass::info_value,
           "the XMPI protocol needs an IPv4 address, and ip_address is \"{}\"", options.address);
    listener_ = net::WatchedSocket(gateway.reactor, net::Socket::listen(*address, options.number));
    if (!listener_) {
      const char* cause = std::strerror(errno);
      fail(ErrorClass::port, "cannot listen on {}: {}",
           net::SocketAddress{*address, options.number}.text(), cause);
    }
    net::SocketAddress named = listener_.local();
    if (is_wildcard(*address)) {
      const auto outward = outward_addresses();
      const auto first = std::ranges::find_if(outward, &net::Address::is_v4);
      named.address = first == outward.end() ? net::loopback : *first;
    }
    name_ = named.text();
    listener_.watch(EPOLLIN, this);
  }

  PortProtocol protocol() const override { return PortProtocol::xmpi; }

  std::unique_ptr<Line> accept(Deadline deadline) override {
    listener_.watch(EPOLLIN, this);
    std::unique_ptr<Line> line = QueueingPort::accept(deadline);
    listener_.watch(EPOLLIN, this);
    return line;
  }

  void close() override {
    listener_ = {};
    QueueingPort::close();
  }

 private:
  bool serve(int /*descriptor*/) override {
    if (waiting_.empty()) {
      if (net::WatchedSocket socket = listener_.accept()) waiting_.push_back(std::move(socket));
    }
    if (!waiting_.empty()) listener_.watch(0, nullptr);
    return true;
  }

  net::WatchedSocket listener_;
};

}  // namespace

Ref<Port> make_port(GatewayContext& gateway, XmpiHost& host, Authenticator& process,
                    const PortOptions& options) {
  if (options.protocol == PortProtocol::xmpi) return make_ref<XmpiPort>(gateway, host, options);
  const auto port = make_ref<WeftPort>(gateway, host, process);
  port->open(options);
  return port;
}

std::vector<net::Address> outward_addresses() {
  constexpr std::size_t most = 15;
  std::vector<net::Address> addresses =
      net::select_addresses(net::host_interfaces(), settings().interface);
  std::erase_if(addresses, [](const net::Address& address) { return address.is_loopback(); });
  addresses.resize(std::min(addresses.size(), most));
  return addresses;
}

}  // namespace weft::gateway
