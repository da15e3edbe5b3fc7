#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "transports/tcp/card.hpp"
#include "transports/tcp/dial.hpp"
#include "transports/tcp/handshake.hpp"
#include "transports/tcp/inbox.hpp"
#include "transports/tcp/outbox.hpp"
#include "transports/tcp/poller.hpp"

namespace weft::tcp {

class PeerLink;

// What the links of one transport share.
struct Hub {
  // A socket in an epoll set is slower to reach, so up to this many links are read directly, and
  // join the set only for a sleep.
  static constexpr std::size_t max_direct_links = 2;
  static constexpr std::size_t receive_size = 16 << 10;
  static constexpr std::size_t pack_size = 64 << 10;

  // Has effect only while there are few enough links.
  void read_directly(bool wanted);

  Job& job;
  std::chrono::seconds timeout;
  std::vector<Interface> interfaces;
  Poller poller{};
  Sink* sink = nullptr;

  std::vector<PeerLink*> active{};  // links that have begun to connect and not been closed
  std::vector<PeerLink*> due{};     // links to serve at the next poll, whatever their sockets say
  std::set<PeerLink*> holding{};    // has every link that holds packets past a burst
  bool reads_directly = true;
  bool satisfied = false;      // the sink has asked this poll to return
  std::uint64_t polls = 0;     // a burst of sends lasts until this changes
  std::size_t last_route = 0;  // hosts are alike, so the route that reached one is tried first

  // Two buffers, because the sink may send while it is handed a packet.
  std::unique_ptr<std::byte[]> received = std::make_unique_for_overwrite<std::byte[]>(receive_size);
  std::unique_ptr<std::byte[]> packed = std::make_unique_for_overwrite<std::byte[]>(pack_size);
};

// The connections with one peer. The first side to send connects. If both do so at once, the one
// with the higher name moves over to the other's connection, so that replies carry the TCP
// acknowledgements and the pair ends up with one socket.
class PeerLink final : public Link, public Watcher, Inbox::Reader {
 public:
  PeerLink(Hub& hub, PeerId peer, Card card);

  Count send(Header header, const Data& data, Count offset, SendFlags flags) override;
  // Takes over a connection from the peer, unless it has had one before.
  void adopt(Socket socket, const Hello& hello);

  bool serve(PollDepth depth) override;
  // Serves a link that was on `Hub::due`. A broken one delivers what it can, and is closed.
  bool serve_due(PollDepth depth);
  bool is_broken() const { return !breakage_.empty(); }
  // Brings the epoll set up to date.
  void watch();
  // Called about once a second.
  void check_health();
  bool holds_packets() const;
  bool drained();

 private:
  struct Connection {
    Socket socket;  // empty while it is dialled
    Inbox in;
    Outbox out;
    std::uint32_t watched = 0;
  };
  // Lasts until the peer has welcomed the connection that this side made.
  struct Call {
    Dial dial;
    Hello hello{};
    Arriving<Welcome> welcome{};
  };

  void take(const Frame& frame, std::span<const std::byte> payload) override;
  std::byte* landing(const Frame& frame) override;

  void activate();
  void note_held_packets();
  void start_call();
  bool advance_call(std::chrono::milliseconds patience);
  bool hear_welcome();
  bool continues_burst(SendFlags flags, std::size_t size);
  bool read(Connection& connection, PollDepth depth);
  bool may_read(const Connection& connection) const;
  void prepare(const Socket& socket) const;
  void hang_up(Connection& connection);
  void make_due();
  void break_off(std::string cause);
  void close();

  Hub& hub_;
  const PeerId peer_;
  const Card card_;

  Connection made_;
  Connection accepted_;
  Connection* writer_ = nullptr;  // null until either side connects
  std::optional<Call> call_;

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
