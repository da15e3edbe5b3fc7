#include "transports/gateway/outgoing_connection.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "datatypes/text.hpp"

namespace weft::gateway {
namespace {

using std::chrono::milliseconds;

constexpr milliseconds longest_pause(100);

std::vector<net::SocketAddress> routes_to(std::vector<net::SocketAddress> endpoints,
                                          bool same_host) {
  if (!same_host) return net::order_routes(std::move(endpoints), net::host_interfaces());
  const auto leaves_loopback = [](const net::SocketAddress& route) {
    return !route.address.is_loopback();
  };
  if (!std::ranges::all_of(endpoints, leaves_loopback)) std::erase_if(endpoints, leaves_loopback);
  return endpoints;
}

}  // namespace

OutgoingConnection::OutgoingConnection(GatewayContext& gateway, Destination destination,
                                       std::optional<Purpose> purpose, Clock::duration delay)
    : gateway_(gateway),
      destination_(std::move(destination)),
      same_host_(destination_.host == gateway.job.host_of(gateway.job.self())),
      purpose_(purpose),
      start_at_(Clock::now() + delay) {
  if (!same_host_) destination_.local = 0;
  if (purpose) destination_.endpoints = routes_to(std::move(destination_.endpoints), same_host_);
  advance();
  gateway_.outgoing.push_back(this);
}

bool OutgoingConnection::advance() {
  if (stage_ != Stage::connecting || Clock::now() < start_at_) return false;
  if (destination_.local != 0) connect_locally();
  if (destination_.local != 0) return stage_ != Stage::connecting;

  if (!connector_)
    connector_.emplace(gateway_.reactor, *this, destination_.endpoints, 0, gateway_.timeout);
  if (net::WatchedSocket socket = connector_->advance()) {
    if (!same_host_) socket.probe_when_idle(gateway_.timeout);
    begin_handshake(std::move(socket));
  } else if (connector_->has_failed()) {
    if (failure_.empty()) failure_ = connector_->failures();
    if (failure_.empty()) failure_ = "it can be reached only from its own host, by its own user";
    end(Stage::failed);
  }
  return stage_ != Stage::connecting;
}

void OutgoingConnection::connect_locally() {
  if (net::WatchedSocket socket =
          net::WatchedSocket::connect_locally(gateway_.reactor, destination_.local))
    return begin_handshake(std::move(socket));
  if (errno == EAGAIN) return try_later();
  if (errno == EACCES) {
    destination_.local = 0;  // Another user's process is reached over TCP.
    return;
  }
  failure_ =
      errno == ECONNREFUSED ? "it is closed, or its process has ended" : std::strerror(errno);
  end(Stage::failed);
}

void OutgoingConnection::begin_handshake(net::WatchedSocket socket) {
  socket_ = std::move(socket);
  if (!purpose_) return end(Stage::welcomed);
  challenge_ = {};
  reply_ = {};
  stage_ = Stage::connected;
  socket_.watch(EPOLLIN, this);
}

bool OutgoingConnection::serve(int /*descriptor*/) {
  if (stage_ == Stage::connecting) return advance();
  stage_ == Stage::connected ? read_challenge() : read_reply();
  return true;
}

void OutgoingConnection::read_challenge() {
  const bool open = challenge_.read(socket_);
  std::string objection =
      challenge_.filled < sizeof(Banner) ? "" : challenge_.message.banner.objection();
  if (!open || !objection.empty()) return try_elsewhere(std::move(objection));
  if (!challenge_.is_complete()) return;
  proof_ = Proof::make(challenge_.message, gateway_.job.name_of(gateway_.job.self()),
                       purpose_.value_or(Purpose::port), destination_.secret);
  socket_.send(proof_);
  stage_ = Stage::proved;
}

void OutgoingConnection::read_reply() {
  if (socket_.is_local() && purpose_ == Purpose::external_peer && !memory_) {
    // The reply must not slip in between the look for its memory and the read.
    if (!socket_.is_ready(EPOLLIN)) return;
    memory_ = socket_.peek_attached();
  }
  // A listener refuses in words. It hangs up when a flood has pushed this connection out.
  if (!reply_.read(socket_)) return try_later();
  if (!reply_.is_complete()) return;
  const Reply& reply = reply_.message;
  if (!reply.answers(proof_, destination_.secret))
    return try_elsewhere("the secret is not that of the process which listens there");
  if (reply.answer == Reply::Answer::later) return try_later();
  if (reply.answer == Reply::Answer::welcome) return end(Stage::welcomed);
  failure_ = "it does not expect this process";
  end(Stage::failed);
}

void OutgoingConnection::disconnect() {
  socket_ = {};
  stage_ = Stage::connecting;
}

void OutgoingConnection::try_later() {
  disconnect();
  connector_.reset();
  start_at_ = Clock::now() + pause_;
  pause_ = std::min(2 * pause_, longest_pause);
}

void OutgoingConnection::try_elsewhere(std::string complaint) {
  const bool silent = complaint.empty();
  if (!silent) failure_ = std::move(complaint);
  if (!connector_) return silent ? try_later() : end(Stage::failed);
  disconnect();
  connector_->retry();
}

void OutgoingConnection::end(Stage outcome) {
  socket_.watch(0, nullptr);
  stage_ = outcome;
  gateway_.has_news = true;
}

}  // namespace weft::gateway
