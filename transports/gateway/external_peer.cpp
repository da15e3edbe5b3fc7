#include "transports/gateway/external_peer.hpp"

#include "core/base/log.hpp"
#include "core/base/settings.hpp"

namespace weft::gateway {
namespace {

using namespace std::chrono_literals;

// The other side calls too, a little later: to notice a death, and to get round a firewall.
constexpr Clock::duration second_callers_delay = 10ms;
// How long an external peer on another host that cannot be called has to call this process.
constexpr Clock::duration grace_after_failed_call = 3s;

}  // namespace

void ExternalPeer::meet(Card card) {
  if (lost_) return;
  card_ = std::move(card);
  ++meetings_;
  if (connection_) return connection_->greet();
  if (!call_) call();
}

bool ExternalPeer::calls_first() const {
  return hub_.job.name_of(hub_.job.self()) < hub_.job.name_of(peer_);
}

void ExternalPeer::call() {
  if (!card_) return;
  give_up_at_ = no_deadline;
  call_.emplace(hub_, card_->destination, Purpose::external_peer,
                calls_first() ? 0ms : second_callers_delay);
}

// If two calls cross, that of the first caller wins.
void ExternalPeer::answer(Wire wire, const Proof& proof, const Secret& secret) try {
  using enum Verdict::Answer;
  if (lost_) return wire.say(Verdict::make(refused, proof, secret));
  if (connection_ || (call_ && (call_->welcomed() || (call_->has_proved() && calls_first())))) {
    return wire.say(Verdict::make(later, proof, secret));
  }
  Descriptor memory = wire.local() ? make_pair_memory() : Descriptor();
  wire.say(Verdict::make(welcome, proof, secret), memory.get());
  establish(std::move(wire), std::move(memory), true);
} catch (const Error& error) {
  lose(text("cannot be connected: {}", error.what()));
}

void ExternalPeer::establish(Wire wire, Descriptor memory, bool called) {
  call_.reset();
  if (wire.local() && !memory) fail(ErrorClass::other, "too many open files");
  install(wire.local()
              ? make_ring_connection(hub_, peer_, std::move(wire), std::move(memory), called)
              : make_stream_connection(hub_, peer_, std::move(wire)));
  for (int meeting = 0; meeting < meetings_; ++meeting) connection_->greet();
}

void ExternalPeer::install(std::unique_ptr<Connection> connection) {
  connection_ = std::move(connection);
  hub_.sink->renew(peer_);
  hub_.sink->attach(peer_, hub_.transport, connection_->ring_receiver());
  if (settings().verbose) log("reaches {}", describe(text("over {}", connection_->kind())));
}

void ExternalPeer::adopt_xmpi(Wire wire, std::uint32_t context) {
  xmpi_address_ = wire.socket().remote().text();
  install(make_xmpi_connection(hub_, peer_, std::move(wire), context));
}

void ExternalPeer::catch_up() try {
  if (call_ && call_->welcomed()) establish(call_->take_wire(), call_->take_memory(), false);
  if (call_ && call_->failed()) {
    if (give_up_at_ == no_deadline)
      give_up_at_ = Clock::now() + (hub_.job.shares_host(peer_) ? 0s : grace_after_failed_call);
    if (Clock::now() >= give_up_at_) lose(text("cannot be reached: {}", call_->failure()));
  }
  if (!connection_ || !connection_->ending()) return;
  const Connection::Ending ending = connection_->ending().value_or(Connection::Ending{});
  if (!ending.orderly) return lose(ending.what);
  meetings_ = std::max(meetings_ - connection_->greetings_heard(), 0);
  connection_.reset();
  hub_.sink->part(peer_, describe(ending.what));
  if (meetings_ > 0) call();
} catch (const Error& error) {
  lose(text("cannot be connected: {}", error.what()));
}

void ExternalPeer::lose(std::string_view what) {
  if (std::exchange(lost_, true)) return;
  // An endpoint that is still marked as parted has no traffic to end.
  if (!connection_) hub_.sink->renew(peer_);
  const std::string cause = describe(what);
  call_.reset();
  connection_.reset();
  hub_.sink->lose(peer_, cause);
}

std::unique_ptr<GracefulClose> ExternalPeer::part() {
  std::unique_ptr<GracefulClose> farewell = connection_ ? connection_->part() : nullptr;
  call_.reset();
  connection_.reset();
  meetings_ = 0;
  hub_.sink->part(peer_, describe("has been disconnected"));
  return farewell;
}

std::string ExternalPeer::describe(std::string_view what) const {
  if (!xmpi_address_.empty()) return text("the XMPI program at {} {}", xmpi_address_, what);
  const ProcessName name = hub_.job.name_of(peer_);
  const std::string place = card_ ? text(" (process {} on {})", card_->process, card_->host) : "";
  return text("rank {} of job {:016x}{} {}", name.rank, name.job, place, what);
}

}  // namespace weft::gateway
