#include "transports/gateway/external_peer.hpp"

#include "core/base/error.hpp"
#include "core/base/log.hpp"
#include "core/base/settings.hpp"

namespace weft::gateway {
namespace {

using namespace std::chrono_literals;

// The other side connects too, a little later: to notice a death, and to get round a firewall.
constexpr Clock::duration second_connect_delay = 10ms;
// How long a peer on another host that cannot be reached has to connect to this process.
constexpr Clock::duration grace_after_failed_connect = 3s;

}  // namespace

void ExternalPeer::meet(GatewayContact contact) {
  if (lost_) return;
  contact_ = std::move(contact);
  ++meetings_;
  if (connection_) return connection_->greet();
  if (!outgoing_) connect();
}

bool ExternalPeer::connects_first() const {
  return gateway_.job.name_of(gateway_.job.self()) < gateway_.job.name_of(peer_);
}

void ExternalPeer::connect() {
  if (!contact_) return;
  give_up_at_ = no_deadline;
  outgoing_.emplace(gateway_, contact_->destination, Purpose::external_peer,
                    connects_first() ? 0ms : second_connect_delay);
}

// If two connections cross, that of the side which connects first wins.
void ExternalPeer::answer(net::WatchedSocket socket, const Proof& proof, const Secret& secret) try {
  using enum Reply::Answer;
  if (lost_) return socket.send(Reply::make(refused, proof, secret));
  if (connection_ ||
      (outgoing_ && (outgoing_->welcomed() || (outgoing_->has_proved() && connects_first())))) {
    return socket.send(Reply::make(later, proof, secret));
  }
  Descriptor memory = socket.is_local() ? make_pair_memory() : Descriptor();
  socket.send(Reply::make(welcome, proof, secret), memory.get());
  establish(std::move(socket), std::move(memory), true);
} catch (const Error& error) {
  lose(text("cannot be connected: {}", error.what()));
}

void ExternalPeer::establish(net::WatchedSocket socket, Descriptor memory, bool accepted) {
  outgoing_.reset();
  if (socket.is_local() && !memory) fail(ErrorClass::other, "too many open files");
  install(socket.is_local() ? make_ring_connection(gateway_, peer_, std::move(socket),
                                                   std::move(memory), accepted)
                            : make_stream_connection(gateway_, peer_, std::move(socket)));
  for (int meeting = 0; meeting < meetings_; ++meeting) connection_->greet();
}

void ExternalPeer::install(std::unique_ptr<Connection> connection) {
  connection_ = std::move(connection);
  gateway_.sink->renew(peer_);
  gateway_.sink->attach(peer_, gateway_.transport, connection_->ring_receiver());
  if (settings().verbose) log("reaches {}", describe(text("over {}", connection_->kind())));
}

void ExternalPeer::adopt_xmpi(net::WatchedSocket socket, std::uint32_t context) {
  xmpi_address_ = socket.remote().text();
  install(make_xmpi_connection(gateway_, peer_, std::move(socket), context));
}

void ExternalPeer::catch_up() try {
  if (outgoing_ && outgoing_->welcomed())
    establish(outgoing_->take_socket(), outgoing_->take_memory(), false);
  if (outgoing_ && outgoing_->failed()) {
    if (give_up_at_ == no_deadline)
      give_up_at_ =
          Clock::now() + (gateway_.job.shares_host(peer_) ? 0s : grace_after_failed_connect);
    if (Clock::now() >= give_up_at_) lose(text("cannot be reached: {}", outgoing_->failure()));
  }
  if (!connection_ || !connection_->ending()) return;
  const Connection::Ending ending = connection_->ending().value_or(Connection::Ending{});
  if (!ending.orderly) return lose(ending.what);
  meetings_ = std::max(meetings_ - connection_->greetings_heard(), 0);
  connection_.reset();
  gateway_.sink->part(peer_, describe(ending.what));
  if (meetings_ > 0) connect();
} catch (const Error& error) {
  lose(text("cannot be connected: {}", error.what()));
}

void ExternalPeer::lose(std::string_view what) {
  if (std::exchange(lost_, true)) return;
  // An endpoint that is still marked as parted has no traffic to end.
  if (!connection_) gateway_.sink->renew(peer_);
  const std::string cause = describe(what);
  outgoing_.reset();
  connection_.reset();
  gateway_.sink->lose(peer_, cause);
}

std::unique_ptr<GracefulClose> ExternalPeer::part() {
  std::unique_ptr<GracefulClose> closing = connection_ ? connection_->part() : nullptr;
  outgoing_.reset();
  connection_.reset();
  meetings_ = 0;
  gateway_.sink->part(peer_, describe("has been disconnected"));
  return closing;
}

std::string ExternalPeer::describe(std::string_view what) const {
  if (!xmpi_address_.empty()) return text("the XMPI program at {} {}", xmpi_address_, what);
  const ProcessName name = gateway_.job.name_of(peer_);
  const std::string place =
      contact_ ? text(" (process {} on {})", contact_->process, contact_->host) : "";
  return text("rank {} of job {:016x}{} {}", name.rank, name.job, place, what);
}

}  // namespace weft::gateway
