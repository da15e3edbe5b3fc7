#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "transports/net/connector.hpp"
#include "transports/net/framed_stream.hpp"
#include "transports/tcp/contact.hpp"
#include "transports/tcp/handshake.hpp"

namespace weft::tcp {

class PeerLink;

// What the links of one transport share.
struct TcpContext {
  // A socket in an epoll set is slower to reach, so up to this many links are read directly, and
  // join the set only for a sleep.
  static constexpr std::size_t max_direct_links = 2;

  // Has effect only while there are few enough links.
  void read_directly(bool wanted);

  Job& job;
  std::chrono::seconds timeout;
  std::vector<net::Interface> interfaces;
  net::Reactor reactor{};
  net::Buffers buffers{};
  Sink* sink = nullptr;

  std::vector<PeerLink*> active{};  // links that have begun to connect and not been closed
  std::vector<PeerLink*> due{};     // links to serve at the next poll, whatever their sockets say
  std::set<PeerLink*> holding{};    // has every link that holds packets past a burst
  bool reads_directly = true;
  PollDepth depth = PollDepth::quick;  // of the present poll
  bool satisfied = false;              // the sink has asked this poll to return
  std::uint64_t polls = 0;             // a burst of sends lasts until this changes
  std::size_t last_route = 0;  // hosts are alike, so the route that reached one is tried first
};

// The connections with one peer. The first side to send connects. If both do so at once, the one
// with the higher name moves over to the other's connection, so that replies carry the TCP
// acknowledgements and the pair ends up with one socket.
class PeerLink final : public Link, public net::Watcher, net::FrameSink {
 public:
  PeerLink(TcpContext& tcp, PeerId peer, TcpContact contact);

  Count send(Header header, const Data& data, Count offset, SendFlags flags) override;
  // Takes over a connection from the peer, unless it has had one before.
  void adopt(net::WatchedSocket socket, const Hello& hello);

  bool poll(PollDepth depth);
  // Serves a link that was on `TcpContext::due`. A broken one delivers what it can, and is closed.
  bool serve_due(PollDepth depth);
  bool is_broken() const { return !breakage_.empty(); }
  // Brings the epoll set up to date.
  void watch();
  // Called about once a second.
  void check_health();
  bool holds_packets() const;
  bool drained();
  // Its one socket, if it only waits for input; or else -1.
  int idle_socket() const;
  // The network interface of its connection; empty if it has none.
  std::string interface() const;

 private:
  // Lasts until the peer has welcomed the connection that this side made.
  struct Connecting {
    net::Connector connector;
    Hello hello{};
    net::Partial<Welcome> welcome{};
  };

  bool serve(int /*descriptor*/) override { return poll(tcp_.depth); }
  void take(const net::Frame& frame, std::span<const std::byte> payload) override;
  std::byte* landing(const net::Frame& frame) override;

  void activate();
  void note_held_packets();
  void start_connecting();
  bool advance_connecting();
  bool read_welcome();
  bool continues_burst(SendFlags flags, std::size_t size);
  bool read(net::FramedStream& connection, PollDepth depth);
  bool may_read(const net::FramedStream& connection) const;
  void prepare(const net::Socket& socket) const;
  void make_due();
  void mark_broken(std::string cause);
  void close();

  TcpContext& tcp_;
  const PeerId peer_;
  const TcpContact contact_;

  net::FramedStream made_;  // with no socket until it has connected
  net::FramedStream accepted_;
  net::FramedStream* writer_ = nullptr;  // null until either side connects
  std::optional<Connecting> connecting_;

  bool has_accepted_ = false;
  bool peer_will_move_ = false;  // its earlier packets are on `accepted_`, so `made_` waits
  bool peer_has_moved_ = false;
  bool peer_may_leave_ = false;
  bool may_leave_ = false;  // the peer has been told so, and been sent nothing since
  bool due_ = false;
  bool closed_ = false;
  std::string breakage_;

  std::uint64_t burst_poll_ = 0;
  std::size_t burst_length_ = 0;
};

}  // namespace weft::tcp
