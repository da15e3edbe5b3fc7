#include "transports/gateway/port.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <deque>

#include "core/base/error.hpp"
#include "core/base/settings.hpp"

namespace weft::gateway {
namespace {

bool is_wildcard(const tcp::Address& address) {
  return address.text() == "0.0.0.0" || address.text() == "::";
}

// Clients wait their turn in a queue.
class QueueingPort : public Port, protected Watcher {
 public:
  QueueingPort(Hub& hub, XmpiHost& host) : hub_(hub), host_(host) {}

  const std::string& name() const override { return name_; }

  std::unique_ptr<Line> accept(Deadline deadline) override {
    hub_.make_progress([] { return true; });  // Drops the clients that have given up.
    if (!hub_.await(deadline, [&] { return closed_ || !waiting_.empty(); })) return nullptr;
    if (closed_) fail(ErrorClass::port, "the port has been closed");
    Wire wire = std::move(waiting_.front());
    waiting_.pop_front();
    wire.watch(0, nullptr);
    return make_line(hub_, host_, std::move(wire));
  }

  void close() override {
    closed_ = true;
    waiting_.clear();
  }

 protected:
  Hub& hub_;
  XmpiHost& host_;
  std::string name_;
  std::deque<Wire> waiting_;
  bool closed_ = false;
};

class WeftPort final : public QueueingPort, Reception {
 public:
  WeftPort(Hub& hub, XmpiHost& host, Doorway& doorway)
      : QueueingPort(hub, host), doorway_(doorway) {}
  WeftPort(const WeftPort&) = delete;
  WeftPort& operator=(const WeftPort&) = delete;
  ~WeftPort() override { doorway_.close(*this); }

  void listen(const PortOptions& options) {
    Destination own{hub_.job.host_of(hub_.job.self()), doorway_.listen_locally(*this), secret_, {}};
    if (options.beyond_host) {
      own.endpoints = doorway_.listen(*this, addresses_for(options.address), options.number);
      if (own.endpoints.empty() && !options.address.empty())
        fail(ErrorClass::port, "ip_address {} is not an address of this host", options.address);
    }
    name_ = write_port_name(own);
  }

  PortProtocol protocol() const override { return PortProtocol::weft; }

  void close() override {
    doorway_.close(*this);
    QueueingPort::close();
  }

 private:
  // Further clients are told to call again, and so cost no descriptor meanwhile.
  static constexpr std::size_t max_waiting = 512;

  static std::vector<tcp::Address> addresses_for(const std::string& written) {
    if (!written.empty()) {
      const auto address = tcp::Address::parse(written);
      if (!address)
        fail(ErrorClass::info_value, "ip_address \"{}\" is not an IPv4 or IPv6 address", written);
      if (!is_wildcard(*address)) return {*address};
    }
    std::vector<tcp::Address> addresses = outward_addresses();
    addresses.insert(addresses.begin(), tcp::loopback);
    return addresses;
  }

  const Secret& secret() const override { return secret_; }

  void receive(Wire wire, const Proof& proof) override {
    const bool room = waiting_.size() < max_waiting;
    wire.say(
        Verdict::make(room ? Verdict::Answer::welcome : Verdict::Answer::later, proof, secret_));
    if (!room) return;
    if (!wire.local()) wire.socket().probe_when_idle(hub_.timeout);
    wire.watch(EPOLLRDHUP, this);
    waiting_.push_back(std::move(wire));
  }

  // A client has stopped waiting.
  bool serve(int descriptor) override {
    const auto gone = std::ranges::find(waiting_, descriptor, &Wire::descriptor);
    if (gone->is_ready(EPOLLRDHUP)) waiting_.erase(gone);
    return true;
  }

  Doorway& doorway_;
  Secret secret_ = random_value<Secret>();
};

// Its callers can prove nothing, so all but the next one are left with the kernel.
class XmpiPort final : public QueueingPort {
 public:
  XmpiPort(Hub& hub, XmpiHost& host, const PortOptions& options) : QueueingPort(hub, host) {
    const auto address =
        options.address.empty() ? tcp::loopback : tcp::Address::parse(options.address);
    if (!address || !address->is_v4())
      fail(ErrorClass::info_value,
           "the XMPI protocol needs an IPv4 address, and ip_address is \"{}\"", options.address);
    listener_ = Wire(hub.sockets, tcp::Socket::listen(*address, options.number), false);
    if (!listener_) {
      const char* cause = std::strerror(errno);
      fail(ErrorClass::port, "cannot listen on {}: {}",
           tcp::SocketAddress{*address, options.number}.text(), cause);
    }
    tcp::SocketAddress named = listener_.socket().local();
    if (is_wildcard(*address)) {
      const auto outward = outward_addresses();
      const auto first = std::ranges::find_if(outward, &tcp::Address::is_v4);
      named.address = first == outward.end() ? tcp::loopback : *first;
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
      if (Wire wire = listener_.accept()) waiting_.push_back(std::move(wire));
    }
    if (!waiting_.empty()) listener_.watch(0, nullptr);
    return true;
  }

  Wire listener_;
};

}  // namespace

Ref<Port> make_port(Hub& hub, XmpiHost& host, Doorway& doorway, const PortOptions& options) {
  if (options.protocol == PortProtocol::xmpi) return make_ref<XmpiPort>(hub, host, options);
  const auto port = make_ref<WeftPort>(hub, host, doorway);
  port->listen(options);
  return port;
}

std::vector<tcp::Address> outward_addresses() {
  constexpr std::size_t most = 15;
  std::vector<tcp::Address> addresses =
      tcp::select_addresses(tcp::host_interfaces(), settings().interface);
  std::erase_if(addresses, [](const tcp::Address& address) { return address.is_loopback(); });
  addresses.resize(std::min(addresses.size(), most));
  return addresses;
}

}  // namespace weft::gateway
