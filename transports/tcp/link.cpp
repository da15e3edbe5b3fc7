#include "transports/tcp/link.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <tuple>

#include "datatypes/text.hpp"

namespace weft::tcp {
namespace {

// A halo exchange sends each neighbour a few messages and then computes; those must leave at once.
constexpr std::size_t burst_sent_at_once = 4;
constexpr std::size_t max_held_bytes = 32 << 10;

constexpr const char* ended_early = "the connection ended before that process finalized";

}  // namespace

void TcpContext::read_directly(bool wanted) {
  const bool direct = wanted && active.size() <= max_direct_links;
  if (std::exchange(reads_directly, direct) == direct) return;
  for (PeerLink* link : active) link->watch();
}

PeerLink::PeerLink(TcpContext& tcp, PeerId peer, TcpContact contact)
    : tcp_(tcp), peer_(peer), contact_(std::move(contact)) {}

Count PeerLink::send(Header header, const Data& data, Count offset, SendFlags flags) {
  if (writer_ == nullptr) [[unlikely]]
    start_connecting();
  // The next poll reports the loss, or has already; a peer that has left expects nothing.
  if (is_broken()) [[unlikely]]
    return data.bytes - offset;
  net::WriteBuffer& out = writer_->out;
  if (out.is_full()) return refused;

  const auto payload = tcp_.buffers.payload(data, offset);
  const std::size_t size = payload.size();
  const auto frame = net::Frame::of(header, payload);
  if (continues_burst(flags, size)) {
    out.append(frame, payload);
  } else {
    writer_->write(frame, payload);
    note_held_packets();
  }
  if (out.waiting() > 0) make_due();
  may_leave_ = false;
  return static_cast<Count>(size);
}

// What is sent before the kernels have connected waits in the write buffer. An address may lead to
// another process on another host, and then the connection is made again.
bool PeerLink::holds_packets() const {
  return !is_broken() && (made_.out.waiting() > 0 || accepted_.out.waiting() > 0 ||
                          (connecting_ && !tcp_.job.shares_host(peer_)));
}

int PeerLink::idle_socket() const {
  const bool is_settled = !connecting_ && !(made_.socket && accepted_.socket);
  return is_settled && writer_->out.waiting() == 0 ? writer_->socket.descriptor() : -1;
}

void PeerLink::note_held_packets() {
  if (!holds_packets()) [[likely]]
    return;
  tcp_.holding.insert(this);
  tcp_.sink->request_progress();
}

bool PeerLink::continues_burst(SendFlags flags, std::size_t size) {
  if (flags == SendFlags::now || burst_poll_ != tcp_.polls) {
    burst_poll_ = tcp_.polls;
    burst_length_ = 0;
  }
  return flags == SendFlags::burst && ++burst_length_ > burst_sent_at_once &&
         writer_->out.waiting() + 2 * size < max_held_bytes;
}

void PeerLink::activate() {
  tcp_.active.push_back(this);
  tcp_.read_directly(tcp_.reads_directly);
}

void PeerLink::start_connecting() {
  activate();
  writer_ = &made_;
  if (contact_.version != wire_version)
    return mark_broken(text("it has wire version {}, and this process has version {}",
                            contact_.version, wire_version));
  std::vector<net::SocketAddress> routes = contact_.endpoints;
  std::size_t first = 0;
  if (tcp_.job.shares_host(peer_)) {
    std::stable_partition(routes.begin(), routes.end(), [](const net::SocketAddress& route) {
      return route.address.is_loopback();
    });
  } else {
    routes = net::order_routes(std::move(routes), tcp_.interfaces);
    first = tcp_.last_route;
  }
  connecting_ =
      Connecting{net::Connector(tcp_.reactor, *this, std::move(routes), first, tcp_.timeout)};
  made_.out.keep(true);
  advance_connecting();
}

bool PeerLink::advance_connecting() {
  made_.socket = connecting_->connector.advance();
  if (!made_.socket) {
    if (connecting_->connector.has_failed())
      mark_broken(text("cannot connect ({})", connecting_->connector.failures()));
    make_due();
    return false;
  }
  const Job& job = tcp_.job;
  prepare(made_.socket);
  connecting_->hello =
      Hello::make(job.name_of(job.self()), job.name_of(peer_), job.secret_of(peer_), made_.socket);
  connecting_->welcome = {};
  // A new socket has room for this. If it has already ended, `read_welcome` finds out.
  made_.socket.send(connecting_->hello);
  made_.out.rewind();
  made_.flush();
  watch();
  return true;
}

bool PeerLink::read_welcome() {
  const bool open = connecting_->welcome.read(made_.socket);
  if (open && !connecting_->welcome.is_complete()) return false;
  const Welcome& welcome = connecting_->welcome.message;
  if (open && welcome.answers(connecting_->hello, tcp_.job.secret_of(peer_))) {
    peer_will_move_ = welcome.continues != 0;
    if (!tcp_.job.shares_host(peer_)) tcp_.last_route = connecting_->connector.winner();
    connecting_.reset();
    made_.out.keep(false);
  } else {
    made_.socket = {};
    connecting_->connector.retry();
    advance_connecting();
  }
  return true;
}

void PeerLink::adopt(net::WatchedSocket socket, const Hello& hello) {
  if (has_accepted_ || closed_) return;
  has_accepted_ = true;
  prepare(socket);
  accepted_.socket = std::move(socket);

  const ProcessName own = tcp_.job.name_of(tcp_.job.self());
  const bool moves =
      writer_ != nullptr && std::tie(own.job, own.rank) > std::tie(hello.job, hello.rank);
  if (moves) made_.out.append(net::Frame{net::Frame::Kind::moved});
  if (writer_ == nullptr) activate();
  if (writer_ == nullptr || moves) {
    writer_ = &accepted_;
    may_leave_ = false;
  }
  const Welcome welcome = Welcome::make(hello, moves, tcp_.job.secret());
  accepted_.out.append(std::as_bytes(std::span(&welcome, 1)));
  accepted_.flush();
  watch();
  make_due();
}

void PeerLink::prepare(const net::Socket& socket) const {
  if (!tcp_.job.shares_host(peer_)) socket.probe_when_idle(tcp_.timeout);
}

bool PeerLink::poll(PollDepth depth) {
  bool moved = false;
  if (connecting_ && !is_broken()) [[unlikely]]
    moved = made_.socket ? read_welcome() : advance_connecting();
  for (net::FramedStream* connection : {&accepted_, &made_}) {
    if (!connection->socket) continue;
    moved |= connection->flush();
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
  const bool moved = poll(closing ? PollDepth::thorough : depth);
  if (closing) close();
  return moved || closing;
}

bool PeerLink::may_read(const net::FramedStream& connection) const {
  return connection.socket &&
         (&connection == &accepted_ || (!connecting_ && (!peer_will_move_ || peer_has_moved_)));
}

bool PeerLink::read(net::FramedStream& connection, PollDepth depth) {
  using enum net::FrameReader::Result;
  bool moved = false;
  net::FrameReader::Result result = more;
  while (result == more && may_read(connection)) {
    result = connection.read(tcp_.buffers, *this);
    moved |= result != nothing;
    if (depth == PollDepth::quick && tcp_.satisfied) break;
  }
  // The spare connection of a pair that connected at once ends when its last frame has been read.
  const bool finished = &connection == &accepted_ ? peer_has_moved_ : result == ended;
  if (&connection != writer_ && finished) {
    connection.socket = {};
  } else if (result == ended || result == garbled) {
    mark_broken(result == garbled ? "it sent bytes that are not a frame"
                : errno == 0      ? ended_early
                                  : std::strerror(errno));
    connection.socket = {};
  }
  return moved;
}

void PeerLink::take(const net::Frame& frame, std::span<const std::byte> payload) {
  peer_may_leave_ = frame.kind == net::Frame::Kind::may_leave;
  if (frame.kind == net::Frame::Kind::packet) [[likely]] {
    tcp_.satisfied |= !tcp_.sink->deliver(peer_, frame.header, payload);
  } else if (frame.kind == net::Frame::Kind::moved) {
    peer_has_moved_ = true;
  } else {
    for (const net::FramedStream* connection : {&accepted_, &made_})
      if (connection->socket) connection->socket.acknowledge_now();
  }
}

std::byte* PeerLink::landing(const net::Frame& frame) {
  peer_may_leave_ = false;
  return tcp_.sink->landing(peer_, frame.header, frame.size);
}

void PeerLink::watch() {
  for (net::FramedStream* connection : {&accepted_, &made_}) {
    if (tcp_.reads_directly) {
      connection->socket.watch(0, nullptr);
    } else {
      connection->watch(may_read(*connection) || connecting_, this);
    }
  }
}

void PeerLink::check_health() {
  for (net::FramedStream* connection : {&accepted_, &made_}) {
    connection->trim();
    if (connection->socket && !tcp_.job.shares_host(peer_) &&
        connection->socket.is_silent(tcp_.timeout))
      mark_broken(text("its host has not answered for {} s", tcp_.timeout.count()));
  }
  // Nothing reads `made_` now, so nothing else would see its end.
  if (peer_will_move_ && !has_accepted_ && !made_.socket.is_established()) mark_broken(ended_early);
}

bool PeerLink::drained() {
  if (is_broken()) return true;
  if (!std::exchange(may_leave_, true)) {
    writer_->write({net::Frame::Kind::may_leave});
    if (writer_->out.waiting() > 0) make_due();
  }
  return !connecting_ && made_.drained() && accepted_.drained();
}

std::string PeerLink::interface() const {
  if (writer_ == nullptr || !writer_->socket) return {};
  const auto found = std::ranges::find(tcp_.interfaces, writer_->socket.local().address,
                                       [](const auto& each) { return each.subnet.address; });
  return found != tcp_.interfaces.end() ? found->name : "";
}

void PeerLink::make_due() {
  if (!std::exchange(due_, true)) tcp_.due.push_back(this);
}

void PeerLink::mark_broken(std::string cause) {
  if (!is_broken()) breakage_ = std::move(cause);
  make_due();
}

void PeerLink::close() {
  closed_ = true;
  connecting_.reset();
  accepted_ = {};
  made_ = {};
  std::erase(tcp_.active, this);
  if (peer_may_leave_) return;
  tcp_.sink->lose(peer_, text("TCP to rank {} on {}: {}", tcp_.job.name_of(peer_).rank,
                              contact_.host.empty() ? "another host" : contact_.host, breakage_));
}

}  // namespace weft::tcp
