#include "transports/gateway/connection.hpp"

#include <poll.h>

#include <cerrno>
#include <cstring>

#include "core/base/error.hpp"
#include "transports/shm/ring_link.hpp"
#include "transports/shm/shm_receiver.hpp"

namespace weft::gateway {
namespace {

enum class Signal : std::uint8_t { greeting = 0xfe, goodbye = 0xff };

// Over TCP a signal is a packet, whose kind lies above the engine's and whose other fields are 0.
// These two headers are the only ones that the link cannot carry.
Header header_for(Signal signal) { return {static_cast<std::uint8_t>(signal), 0, 0, 0, 0}; }

bool is_signal(const Header& header, Signal signal) {
  const Header wanted = header_for(signal);
  return std::memcmp(&header, &wanted, sizeof header) == 0;
}

constexpr const char* has_left = "has disconnected";

// Packets go through rings in memory of the pair's own; the socket carries only signals.
class RingConnection final : public Connection {
 public:
  RingConnection(GatewayContext& gateway, PeerId peer, net::WatchedSocket socket, Descriptor memory,
                 shm::Member self)
      : Connection(gateway, peer, std::move(socket)),
        shm_(shm::Segment(std::move(memory), 2), self, &gateway.doorbell),
        link_(*this, 1 - self),
        receiver_(shm_, 1 - self, peer) {
    // Among many external peers, those that never send are not worth a look in every turn.
    constexpr std::size_t polled_from_the_start = 16;
    if (gateway.polled.size() < polled_from_the_start) join_polled();
    if (gateway.asleep) shm_.fall_asleep();
  }

  std::string_view kind() const override { return "shm"; }

  Count send(Header header, const Data& data, Count offset, SendFlags flags) override {
    return seems_alive() ? link_.send(header, data, offset, flags) : refused;
  }

  RingSender* ring_sender() override { return &link_; }
  LocalCopies* local_copies() override { return link_.local_copies(); }
  RingReceiver* ring_receiver() override { return &receiver_; }

  bool poll(PollDepth depth) override try {
    if (!receiver_.poll(*gateway_.sink, depth)) return false;
    if (!is_polled()) [[unlikely]]
      join_polled();
    return true;
  } catch (const Error& error) {
    end(false, text("has broken the protocol: {}", error.what()));
    return false;
  }

  bool serve(int /*descriptor*/) override {
    Signal signal{};
    const iovec room[] = {net::piece(&signal, sizeof signal)};
    const ssize_t count = stream_.socket.read(room);
    if (count == 0) return false;
    if (count > 0 && signal == Signal::greeting) {
      ++greetings_heard_;
      return true;
    }
    while (!ending() && poll(PollDepth::thorough)) {
    }
    end(count > 0, count > 0 ? has_left : "has died");
    return true;
  }

  void greet() override { stream_.socket.send(Signal::greeting); }

  std::unique_ptr<GracefulClose> part() override {
    receiver_.release_all();
    stream_.socket.send(Signal::goodbye);
    return nullptr;
  }

  void set_asleep(bool asleep) override { asleep ? shm_.fall_asleep() : shm_.wake_up(); }
  void check_health() override {}

 private:
  // Looks for the peer's death after each packet in the ring, when that delays nothing. A peer that
  // leaves in good order says how far it has read.
  class ExternalLink final : public shm::RingLink {
   public:
    ExternalLink(RingConnection& owner, shm::Member to)
        : RingLink(owner.shm_, to, never_awake), owner_(owner) {}

   private:
    static inline const std::atomic<Sleep> never_awake = Sleep::asleep;

    bool rouse_reader() override {
      RingLink::rouse_reader();
      return owner_.seems_alive() || has_released(written());
    }

    RingConnection& owner_;
  };

  shm::ShmContext shm_;
  ExternalLink link_;
  shm::ShmReceiver receiver_;
};

// Carries the frames of the TCP transport.
class StreamConnection final : public Connection, net::FrameSink {
 public:
  StreamConnection(GatewayContext& gateway, PeerId peer, net::WatchedSocket socket)
      : Connection(gateway, peer, std::move(socket)) {
    // Reading a socket outright is quicker than asking the reactor first.
    constexpr std::size_t read_outright = 2;
    if (gateway.polled.size() < read_outright) {
      join_polled();
    } else {
      ++gateway_.unpolled_streams;
    }
  }
  ~StreamConnection() override {
    if (!is_polled()) --gateway_.unpolled_streams;
  }

  std::string_view kind() const override { return "tcp"; }

  Count send(Header header, const Data& data, Count offset, SendFlags /*flags*/) override {
    if (stream_.out.is_full() || !seems_alive()) return refused;
    const auto payload = gateway_.buffers.payload(data, offset);
    write(header, payload);
    return std::ssize(payload);
  }

  bool poll(PollDepth /*depth*/) override {
    return is_polled() && serve(stream_.socket.descriptor());
  }

  bool serve(int /*descriptor*/) override try {
    using enum net::FrameReader::Result;
    // A peer that never pauses must not keep this process here. No socket holds more than this.
    constexpr int most_reads = 512;
    bool moved = stream_.flush();
    net::FrameReader::Result result = more;
    satisfied_ = false;
    for (int reads = 0; result == more && reads < most_reads && !satisfied_ && !ending(); ++reads) {
      result = stream_.read(gateway_.buffers, *this);
      moved |= result != nothing;
    }
    if (result == ended) end_by_errno();
    if (result == garbled) end(false, "has sent bytes that are not a frame");
    stream_.watch(true, this);
    return moved;
  } catch (const Error& error) {
    end(false, text("has broken the protocol: {}", error.what()));
    return true;
  }

  bool holds_packets() const override { return stream_.out.waiting() > 0; }
  void greet() override { write(header_for(Signal::greeting), {}); }

  std::unique_ptr<GracefulClose> part() override {
    write(header_for(Signal::goodbye), {});
    return std::make_unique<GracefulClose>(std::move(stream_), Clock::duration());
  }

 private:
  void write(Header header, std::span<const std::byte> payload) {
    stream_.write(net::Frame::of(header, payload), payload);
    if (holds_packets()) gateway_.sink->request_progress();
    stream_.watch(true, this);
  }

  void take(const net::Frame& frame, std::span<const std::byte> payload) override {
    if (is_signal(frame.header, Signal::greeting)) {
      ++greetings_heard_;
    } else if (is_signal(frame.header, Signal::goodbye)) {
      end(true, has_left);
    } else {
      satisfied_ |= !gateway_.sink->deliver(peer_, frame.header, payload);
    }
  }

  std::byte* landing(const net::Frame& frame) override {
    return gateway_.sink->landing(peer_, frame.header, frame.size);
  }

  bool satisfied_ = false;  // the sink has asked this poll to return
};

}  // namespace

Connection::Connection(GatewayContext& gateway, PeerId peer, net::WatchedSocket socket)
    : gateway_(gateway), peer_(peer), stream_{std::move(socket)} {
  if (!gateway.job.shares_host(peer)) stream_.socket.probe_when_idle(gateway.timeout);
  stream_.socket.watch(EPOLLIN, this);
}

void Connection::join_polled() {
  polled_ = true;
  gateway_.polled.push_back(this);
}

void Connection::check_health() {
  stream_.trim();
  if (!gateway_.job.shares_host(peer_) && stream_.socket.is_silent(gateway_.timeout)) {
    end(false, text("is lost: its host has not answered for {} s", gateway_.timeout.count()));
  }
}

void Connection::end(bool orderly, std::string what) {
  if (!ending_) ending_ = {orderly, std::move(what)};
  gateway_.has_news = true;
}

void Connection::end_by_errno() {
  const bool closed = errno == 0 || errno == ECONNRESET || errno == EPIPE;
  end(false, closed ? "has died" : text("is lost: {}", std::strerror(errno)));
}

bool Connection::look_for_hangup(std::int64_t period) {
  if (stream_.socket.is_ready(POLLRDHUP)) {
    gateway_.look_soon = true;
    return false;
  }
  alive_in_ = period;
  return true;
}

Descriptor make_pair_memory() { return make_shared_memory("weft-pair", shm::Segment::size_for(2)); }

std::unique_ptr<Connection> make_ring_connection(GatewayContext& gateway, PeerId peer,
                                                 net::WatchedSocket socket, Descriptor memory,
                                                 bool accepted) {
  return std::make_unique<RingConnection>(gateway, peer, std::move(socket), std::move(memory),
                                          accepted ? 0 : 1);
}

std::unique_ptr<Connection> make_stream_connection(GatewayContext& gateway, PeerId peer,
                                                   net::WatchedSocket socket) {
  return std::make_unique<StreamConnection>(gateway, peer, std::move(socket));
}

}  // namespace weft::gateway
