#pragma once

#include <memory>
#include <optional>
#include <string>

#include "transports/gateway/connection.hpp"
#include "transports/gateway/contact.hpp"
#include "transports/gateway/outgoing_connection.hpp"

namespace weft::gateway {

// One process of another job, and this process's connection with it.
//
// Either side closes the connection as soon as it has no more use for it, and the two may meet
// again before the other has heard of that. So each side greets the other once for each meeting,
// and has a connection to rely on only when it has been greeted as often.
class ExternalPeer {
 public:
  ExternalPeer(GatewayContext& gateway, PeerId peer) : gateway_(gateway), peer_(peer) {}

  void meet(GatewayContact contact);
  void adopt_xmpi(net::WatchedSocket socket, std::uint32_t context);
  // Answers a connection from the peer, which has proved `secret`.
  void answer(net::WatchedSocket socket, const Proof& proof, const Secret& secret);
  // Acts on the end of its connection, or of the attempt at one.
  void catch_up();
  void lose(std::string_view what);
  // Null if nothing needs to stay open.
  std::unique_ptr<GracefulClose> part();

  Connection* connection() const { return connection_.get(); }
  bool is_settled() const {
    return lost_ || meetings_ <= (connection_ ? connection_->greetings_heard() : 0);
  }

 private:
  bool connects_first() const;
  void connect();
  void establish(net::WatchedSocket socket, Descriptor memory, bool accepted);
  void install(std::unique_ptr<Connection> connection);
  std::string describe(std::string_view what) const;

  GatewayContext& gateway_;
  PeerId peer_;
  std::optional<GatewayContact> contact_;
  std::string xmpi_address_;
  std::optional<OutgoingConnection> outgoing_;
  Deadline give_up_at_ = no_deadline;  // set when connecting has failed
  std::unique_ptr<Connection> connection_;
  int meetings_ = 0;  // that the present or the next connection must carry a greeting for
  bool lost_ = false;
};

}  // namespace weft::gateway
