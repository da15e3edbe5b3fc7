#include "transports/tcp/link.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <tuple>

#include "datatypes/text.hpp"

namespace weft::tcp {
namespace {

using std::chrono::milliseconds;

// A socket takes no data before the kernels have shaken hands, and the sender may compute for an
// hour after its first send. So that send waits for them, long enough for one lost packet.
constexpr milliseconds first_send_patience(2500);

// A halo exchange sends each neighbour a few messages and then computes; those must leave at once.
constexpr std::size_t burst_sent_at_once = 4;
constexpr std::size_t max_held_bytes = 32 << 10;

constexpr const char* ended_early = "the connection ended before that process finalized";

}  // namespace

void Hub::read_directly(bool wanted) {
  const bool direct = wanted && active.size() <= max_direct_links;
  if (std::exchange(reads_directly, direct) == direct) return;
  for (PeerLink* link : active) link->watch();
}

PeerLink::PeerLink(Hub& hub, PeerId peer, Card card)
    : hub_(hub), peer_(peer), card_(std::move(card)) {}

Count PeerLink::send(Header header, const Data& data, Count offset, SendFlags flags) {
  if (writer_ == nullptr) [[unlikely]]
    start_call();
  // The next poll reports the loss, or has already; a peer that has left expects nothing.
  if (is_broken()) [[unlikely]]
    return data.bytes - offset;
  Outbox& out = writer_->out;
  if (out.is_full()) return refused;

  const std::size_t size = std::min(static_cast<std::size_t>(data.bytes - offset),
                                    data.layout ? Hub::pack_size : Frame::max_payload);
  if (data.layout != nullptr) data.read(offset, hub_.packed.get(), static_cast<Count>(size));
  const std::span<const std::byte> payload(
      data.layout ? hub_.packed.get() : displace(data.base, offset), size);
  const Frame frame{Frame::Kind::packet, static_cast<std::uint32_t>(size), header};
  if (continues_burst(flags, size)) {
    out.append(frame, payload);
  } else {
    out.write(writer_->socket, frame, payload);
    note_held_packets();
  }
  if (out.waiting() > 0) make_due();
  may_leave_ = false;
  return static_cast<Count>(size);
}

// An address may lead to another process on another host, and then the call is made again.
bool PeerLink::holds_packets() const {
  return !is_broken() && (made_.out.waiting() > 0 || accepted_.out.waiting() > 0 ||
                          (call_ && !hub_.job.shares_host(peer_)));
}

void PeerLink::note_held_packets() {
  if (!holds_packets()) [[likely]]
    return;
  hub_.holding.insert(this);
  hub_.sink->request_progress();
}

bool PeerLink::continues_burst(SendFlags flags, std::size_t size) {
  if (flags == SendFlags::now || burst_poll_ != hub_.polls) {
    burst_poll_ = hub_.polls;
    burst_length_ = 0;
  }
  return flags == SendFlags::burst && ++burst_length_ > burst_sent_at_once &&
         writer_->out.waiting() + 2 * size < max_held_bytes;
}

void PeerLink::activate() {
  hub_.active.push_back(this);
  hub_.read_directly(hub_.reads_directly);
}

void PeerLink::start_call() {
  activate();
  writer_ = &made_;
  if (card_.version != wire_version)
    return break_off(text("it has wire version {}, and this process has version {}", card_.version,
                          wire_version));
  std::vector<SocketAddress> routes = card_.endpoints;
  std::size_t first = 0;
  if (hub_.job.shares_host(peer_)) {
    std::stable_partition(routes.begin(), routes.end(),
                          [](const SocketAddress& route) { return route.address.is_loopback(); });
  } else {
    routes = order_routes(std::move(routes), hub_.interfaces);
    first = hub_.last_route;
  }
  call_ = Call{Dial(std::move(routes), first, hub_.timeout)};
  made_.out.keep(true);
  advance_call(first_send_patience);
}

bool PeerLink::advance_call(milliseconds patience) {
  made_.socket = call_->dial.advance(patience);
  if (!made_.socket) {
    if (call_->dial.has_failed()) break_off(text("cannot connect ({})", call_->dial.failures()));
    make_due();
    return false;
  }
  const Job& job = hub_.job;
  prepare(made_.socket);
  call_->hello =
      Hello::make(job.name_of(job.self()), job.name_of(peer_), job.secret_of(peer_), made_.socket);
  call_->welcome = {};
  // A new socket has room for this. If it has already ended, `hear_welcome` finds out.
  const iovec hello[] = {piece(&call_->hello, sizeof(Hello))};
  made_.socket.write(hello);
  made_.out.rewind();
  made_.out.flush(made_.socket);
  watch();
  return true;
}

bool PeerLink::hear_welcome() {
  const bool open = call_->welcome.read(made_.socket);
  if (open && !call_->welcome.is_complete()) return false;
  const Welcome& welcome = call_->welcome.message;
  if (open && welcome.answers(call_->hello, hub_.job.secret_of(peer_))) {
    peer_will_move_ = welcome.continues != 0;
    if (!hub_.job.shares_host(peer_)) hub_.last_route = call_->dial.winner();
    call_.reset();
    made_.out.keep(false);
  } else {
    hang_up(made_);
    call_->dial.retry();
    advance_call(milliseconds(0));
  }
  return true;
}

void PeerLink::adopt(Socket socket, const Hello& hello) {
  if (has_accepted_ || closed_) return;
  has_accepted_ = true;
  prepare(socket);
  accepted_.socket = std::move(socket);

  const ProcessName own = hub_.job.name_of(hub_.job.self());
  const bool moves =
      writer_ != nullptr && std::tie(own.job, own.rank) > std::tie(hello.job, hello.rank);
  if (moves) made_.out.append(Frame{Frame::Kind::moved});
  if (writer_ == nullptr) activate();
  if (writer_ == nullptr || moves) {
    writer_ = &accepted_;
    may_leave_ = false;
  }
  const Welcome welcome = Welcome::make(hello, moves, hub_.job.secret());
  accepted_.out.append(std::as_bytes(std::span(&welcome, 1)));
  accepted_.out.flush(accepted_.socket);
  make_due();
}

void PeerLink::prepare(const Socket& socket) const {
  if (!hub_.job.shares_host(peer_)) socket.probe_when_idle(hub_.timeout);
}

bool PeerLink::serve(PollDepth depth) {
  bool moved = false;
  if (call_ && !is_broken()) [[unlikely]]
    moved = made_.socket ? hear_welcome() : advance_call(milliseconds(0));
  for (Connection* connection : {&accepted_, &made_}) {
    if (!connection->socket) continue;
    moved |= connection->out.flush(connection->socket);
    moved |= read(*connection, depth);
  }
  note_held_packets();
  watch();
  return moved;
}

bool PeerLink::serve_due(PollDepth depth) {
  due_ = false;
  if (closed_) return false;
  const bool closing = is_broken();
  const bool moved = serve(closing ? PollDepth::thorough : depth);
  if (closing) close();
  return moved || closing;
}

bool PeerLink::may_read(const Connection& connection) const {
  return connection.socket &&
         (&connection == &accepted_ || (!call_ && (!peer_will_move_ || peer_has_moved_)));
}

bool PeerLink::read(Connection& connection, PollDepth depth) {
  using enum Inbox::Result;
  bool moved = false;
  Inbox::Result result = more;
  while (result == more && may_read(connection)) {
    result = connection.in.read(connection.socket, {hub_.received.get(), Hub::receive_size}, *this);
    moved |= result != nothing;
    if (depth == PollDepth::quick && hub_.satisfied) break;
  }
  // The spare connection of a pair that connected at once ends when its last frame has been read.
  const bool finished = &connection == &accepted_ ? peer_has_moved_ : result == ended;
  if (&connection != writer_ && finished) {
    hang_up(connection);
  } else if (result == ended || result == garbled) {
    break_off(result == garbled ? "it sent bytes that are not a frame"
              : errno == 0      ? ended_early
                                : std::strerror(errno));
    hang_up(connection);
  }
  return moved;
}

void PeerLink::take(const Frame& frame, std::span<const std::byte> payload) {
  peer_may_leave_ = frame.kind == Frame::Kind::may_leave;
  if (frame.kind == Frame::Kind::packet) [[likely]] {
    hub_.satisfied |= !hub_.sink->deliver(peer_, frame.header, payload);
  } else if (frame.kind == Frame::Kind::moved) {
    peer_has_moved_ = true;
  } else {
    for (const Connection* connection : {&accepted_, &made_})
      if (connection->socket) connection->socket.acknowledge_now();
  }
}

std::byte* PeerLink::landing(const Frame& frame) {
  peer_may_leave_ = false;
  return hub_.sink->landing(peer_, frame.header, frame.size);
}

void PeerLink::watch() {
  for (Connection* connection : {&accepted_, &made_}) {
    std::uint32_t events = 0;
    if (connection->socket && !hub_.reads_directly) {
      if (may_read(*connection) || call_) events |= EPOLLIN;
      if (connection->out.waiting() > 0) events |= EPOLLOUT;
    }
    if (events == connection->watched) continue;
    hub_.poller.change(connection->socket.descriptor(), connection->watched, events, this);
    connection->watched = events;
  }
}

void PeerLink::check_health() {
  for (Connection* connection : {&accepted_, &made_}) {
    connection->in.trim();
    connection->out.trim();
    if (connection->socket && !hub_.job.shares_host(peer_) &&
        connection->socket.is_silent(hub_.timeout))
      break_off(text("its host has not answered for {} s", hub_.timeout.count()));
  }
  // Nothing reads `made_` now, so nothing else would see its end.
  if (peer_will_move_ && !has_accepted_ && !made_.socket.is_established()) break_off(ended_early);
}

bool PeerLink::drained() {
  if (is_broken()) return true;
  if (!std::exchange(may_leave_, true)) {
    writer_->out.write(writer_->socket, Frame{Frame::Kind::may_leave}, {});
    if (writer_->out.waiting() > 0) make_due();
  }
  const auto is_drained = [](const Connection& connection) {
    return !connection.socket ||
           (connection.out.waiting() == 0 && connection.socket.all_acknowledged());
  };
  return !call_ && is_drained(made_) && is_drained(accepted_);
}

void PeerLink::hang_up(Connection& connection) {
  if (!connection.socket) return;
  hub_.poller.change(connection.socket.descriptor(), std::exchange(connection.watched, 0), 0, this);
  connection.socket = Socket();
}

void PeerLink::make_due() {
  if (!std::exchange(due_, true)) hub_.due.push_back(this);
}

void PeerLink::break_off(std::string cause) {
  if (!is_broken()) breakage_ = std::move(cause);
  make_due();
}

void PeerLink::close() {
  closed_ = true;
  call_.reset();
  for (Connection* connection : {&accepted_, &made_}) {
    hang_up(*connection);
    *connection = Connection();
  }
  std::erase(hub_.active, this);
  if (peer_may_leave_) return;
  hub_.sink->lose(peer_, text("TCP to rank {} on {}: {}", hub_.job.name_of(peer_).rank,
                              card_.host.empty() ? "another host" : card_.host, breakage_));
}

}  // namespace weft::tcp
