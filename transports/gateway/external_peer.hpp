#pragma once

#include <memory>
#include <optional>
#include <string>

#include "transports/gateway/call.hpp"
#include "transports/gateway/card.hpp"
#include "transports/gateway/connection.hpp"

namespace weft::gateway {

// One process of another job, and this process's connection with it.
//
// Either side closes the connection as soon as it has no more use for it, and the two may meet
// again before the other has heard of that. So each side greets the other once for each meeting,
// and has a connection to rely on only when it has been greeted as often.
class ExternalPeer {
 public:
  ExternalPeer(Hub& hub, PeerId peer) : hub_(hub), peer_(peer) {}

  void meet(Card card);
  void adopt_xmpi(Wire wire, std::uint32_t context);
  // Answers a call from the external peer, which has proved `secret`.
  void answer(Wire wire, const Proof& proof, const Secret& secret);
  // Acts on the end of its call or connection.
  void catch_up();
  void lose(std::string_view what);
  // Null if nothing needs to stay open.
  std::unique_ptr<GracefulClose> part();

  Connection* connection() const { return connection_.get(); }
  bool is_settled() const {
    return lost_ || meetings_ <= (connection_ ? connection_->greetings_heard() : 0);
  }

 private:
  bool calls_first() const;
  void call();
  void establish(Wire wire, Descriptor memory, bool called);
  void install(std::unique_ptr<Connection> connection);
  std::string describe(std::string_view what) const;

  Hub& hub_;
  PeerId peer_;
  std::optional<Card> card_;
  std::string xmpi_address_;
  std::optional<Call> call_;
  Deadline give_up_at_ = no_deadline;  // set when the call has failed
  std::unique_ptr<Connection> connection_;
  int meetings_ = 0;  // that the present or the next connection must carry a greeting for
  bool lost_ = false;
};

}  // namespace weft::gateway
