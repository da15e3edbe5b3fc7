#pragma once

#include <optional>
#include <string>

#include "transports/gateway/context.hpp"
#include "transports/gateway/formats.hpp"
#include "transports/net/connector.hpp"

namespace weft::gateway {

// Connects to a listener and proves a secret. It goes on by itself, as the gateway is polled, until
// it has been welcomed or has failed.
class OutgoingConnection final : public net::Watcher {
 public:
  // With no purpose there is no handshake, as XMPI has none.
  OutgoingConnection(GatewayContext& gateway, Destination destination,
                     std::optional<Purpose> purpose, Clock::duration delay);
  OutgoingConnection(const OutgoingConnection&) = delete;
  OutgoingConnection& operator=(const OutgoingConnection&) = delete;
  ~OutgoingConnection() { std::erase(gateway_.outgoing, this); }

  // Goes on connecting. No socket announces that a pause or a timeout is over.
  bool advance();
  bool serve(int descriptor) override;

  bool has_proved() const { return stage_ == Stage::proved || welcomed(); }
  bool welcomed() const { return stage_ == Stage::welcomed; }
  bool failed() const { return stage_ == Stage::failed; }
  const std::string& failure() const { return failure_; }

  // Once it has been welcomed. An external peer's local socket comes with shared memory.
  net::WatchedSocket take_socket() { return std::move(socket_); }
  Descriptor take_memory() { return std::move(memory_); }

 private:
  enum class Stage : std::uint8_t { connecting, connected, proved, welcomed, failed };

  void connect_locally();
  void begin_handshake(net::WatchedSocket socket);
  void read_challenge();
  void read_reply();
  void disconnect();
  void try_later();
  void try_elsewhere(std::string complaint);
  void end(Stage outcome);

  GatewayContext& gateway_;
  Destination destination_;
  bool same_host_;
  std::optional<Purpose> purpose_;
  Stage stage_ = Stage::connecting;
  Clock::time_point start_at_;
  std::chrono::milliseconds pause_{1};
  std::optional<net::Connector> connector_;
  net::WatchedSocket socket_;
  net::Partial<Challenge> challenge_;
  Proof proof_;
  net::Partial<Reply> reply_;
  Descriptor memory_;
  std::string failure_;
};

}  // namespace weft::gateway
