#include "transports/gateway/connection.hpp"

#include <poll.h>
#include <sys/epoll.h>

#include <cerrno>
#include <cstring>

#include "core/base/error.hpp"
#include "transports/shm/ring_link.hpp"
#include "transports/shm/shm_receiver.hpp"
#include "transports/tcp/inbox.hpp"

namespace weft::gateway {
namespace {

// Over TCP these are kinds of packet, and lie above the engine's.
enum class Signal : std::uint8_t { greeting = 0xfe, goodbye = 0xff };

constexpr const char* has_left = "has disconnected";

// Packets go through rings in memory of the pair's own; the socket carries only signals.
class RingConnection final : public Connection {
 public:
  RingConnection(Hub& hub, PeerId peer, Wire wire, Descriptor memory, shm::Member self)
      : Connection(hub, peer, std::move(wire)),
        shm_(shm::Segment(std::move(memory), 2), self, &hub.doorbell),
        link_(*this, 1 - self),
        receiver_(shm_, 1 - self, peer) {
    // Among many external peers, those that never send are not worth a look in every turn.
    constexpr std::size_t polled_from_the_start = 16;
    if (hub.polled.size() < polled_from_the_start) join_polled();
    if (hub.asleep) shm_.fall_asleep();
  }

  std::string_view kind() const override { return "shm"; }

  Count send(Header header, const Data& data, Count offset, SendFlags flags) override {
    return seems_alive() ? link_.send(header, data, offset, flags) : refused;
  }

  RingSender* ring_sender() override { return &link_; }
  LocalCopies* local_copies() override { return link_.local_copies(); }
  RingReceiver* ring_receiver() override { return &receiver_; }

  bool poll(PollDepth depth) override try {
    if (!receiver_.poll(*hub_.sink, depth)) return false;
    if (!is_polled()) [[unlikely]]
      join_polled();
    return true;
  } catch (const Error& error) {
    end(false, text("has broken the protocol: {}", error.what()));
    return false;
  }

  bool serve(int /*descriptor*/) override {
    Signal signal{};
    const iovec room[] = {tcp::piece(&signal, sizeof signal)};
    const ssize_t count = wire_.socket().read(room);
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

  void greet() override { wire_.say(Signal::greeting); }

  std::unique_ptr<GracefulClose> part() override {
    receiver_.release_all();
    wire_.say(Signal::goodbye);
    return nullptr;
  }

  void set_asleep(bool asleep) override { asleep ? shm_.fall_asleep() : shm_.wake_up(); }
  void check_health() override {}

 private:
  // Looks for the external peer's death after each packet of the chute, when that delays nothing.
  // An external peer that leaves in good order says how far it has read.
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
class StreamConnection final : public Connection, tcp::Inbox::Reader {
 public:
  StreamConnection(Hub& hub, PeerId peer, Wire wire) : Connection(hub, peer, std::move(wire)) {
    // Reading a socket outright is quicker than asking the watch set first.
    constexpr std::size_t read_outright = 2;
    if (hub.polled.size() < read_outright) {
      join_polled();
    } else {
      ++hub_.unpolled_streams;
    }
  }
  ~StreamConnection() override {
    if (!is_polled()) --hub_.unpolled_streams;
  }

  std::string_view kind() const override { return "tcp"; }

  Count send(Header header, const Data& data, Count offset, SendFlags /*flags*/) override {
    if (out_.is_full() || !seems_alive()) return refused;
    const std::size_t size = std::min(static_cast<std::size_t>(data.bytes - offset),
                                      data.layout ? Hub::buffer_size : tcp::Frame::max_payload);
    if (data.layout != nullptr) data.read(offset, hub_.packed.get(), static_cast<Count>(size));
    write(header, {data.layout ? hub_.packed.get() : displace(data.base, offset), size});
    return static_cast<Count>(size);
  }

  bool poll(PollDepth /*depth*/) override { return is_polled() && serve(wire_.descriptor()); }

  bool serve(int /*descriptor*/) override try {
    using enum tcp::Inbox::Result;
    // An external peer that never pauses must not keep this process here. No socket holds more than
    // this.
    constexpr int most_reads = 512;
    bool moved = out_.flush(wire_.socket());
    tcp::Inbox::Result result = more;
    satisfied_ = false;
    for (int reads = 0; result == more && reads < most_reads && !satisfied_ && !ending(); ++reads) {
      result = in_.read(wire_.socket(), {hub_.received.get(), Hub::buffer_size / 4}, *this);
      moved |= result != nothing;
    }
    if (result == ended) end_by_errno();
    if (result == garbled) end(false, "has sent bytes that are not a frame");
    watch();
    return moved;
  } catch (const Error& error) {
    end(false, text("has broken the protocol: {}", error.what()));
    return true;
  }

  bool holds_packets() const override { return out_.waiting() > 0; }
  void greet() override { signal(Signal::greeting); }

  std::unique_ptr<GracefulClose> part() override {
    signal(Signal::goodbye);
    return std::make_unique<GracefulClose>(std::move(wire_), std::move(out_), Clock::duration());
  }

  void check_health() override {
    in_.trim();
    out_.trim();
    Connection::check_health();
  }

 private:
  void signal(Signal signal) {
    Header header{};
    header.kind = static_cast<std::uint8_t>(signal);
    write(header, {});
  }

  void write(Header header, std::span<const std::byte> payload) {
    out_.write(wire_.socket(),
               {tcp::Frame::Kind::packet, static_cast<std::uint32_t>(payload.size()), header},
               payload);
    if (holds_packets()) hub_.sink->request_progress();
    watch();
  }

  void watch() { wire_.watch(out_.waiting() > 0 ? EPOLLIN | EPOLLOUT : EPOLLIN, this); }

  void take(const tcp::Frame& frame, std::span<const std::byte> payload) override {
    const auto kind = static_cast<Signal>(frame.header.kind);
    if (kind == Signal::greeting) {
      ++greetings_heard_;
    } else if (kind == Signal::goodbye) {
      end(true, has_left);
    } else {
      satisfied_ |= !hub_.sink->deliver(peer_, frame.header, payload);
    }
  }

  std::byte* landing(const tcp::Frame& frame) override {
    return hub_.sink->landing(peer_, frame.header, frame.size);
  }

  tcp::Inbox in_;
  tcp::Outbox out_;
  bool satisfied_ = false;  // the sink has asked this poll to return
};

}  // namespace

Connection::Connection(Hub& hub, PeerId peer, Wire wire)
    : hub_(hub), peer_(peer), wire_(std::move(wire)) {
  if (!hub.job.shares_host(peer)) wire_.socket().probe_when_idle(hub.timeout);
  wire_.watch(EPOLLIN, this);
}

void Connection::join_polled() {
  polled_ = true;
  hub_.polled.push_back(this);
}

void Connection::check_health() {
  if (!hub_.job.shares_host(peer_) && wire_.socket().is_silent(hub_.timeout)) {
    end(false, text("is lost: its host has not answered for {} s", hub_.timeout.count()));
  }
}

void Connection::end(bool orderly, std::string what) {
  if (!ending_) ending_ = {orderly, std::move(what)};
  hub_.has_news = true;
}

void Connection::end_by_errno() {
  const bool closed = errno == 0 || errno == ECONNRESET || errno == EPIPE;
  end(false, closed ? "has died" : text("is lost: {}", std::strerror(errno)));
}

bool Connection::look_for_hangup(std::int64_t period) {
  if (wire_.is_ready(POLLRDHUP)) {
    hub_.look_soon = true;
    return false;
  }
  alive_in_ = period;
  return true;
}

Descriptor make_pair_memory() { return make_shared_memory("weft-pair", shm::Segment::size_for(2)); }

std::unique_ptr<Connection> make_ring_connection(Hub& hub, PeerId peer, Wire wire,
                                                 Descriptor memory, bool called) {
  return std::make_unique<RingConnection>(hub, peer, std::move(wire), std::move(memory),
                                          called ? 0 : 1);
}

std::unique_ptr<Connection> make_stream_connection(Hub& hub, PeerId peer, Wire wire) {
  return std::make_unique<StreamConnection>(hub, peer, std::move(wire));
}

}  // namespace weft::gateway
