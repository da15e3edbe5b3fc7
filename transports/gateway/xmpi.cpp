// Stands in for an engine at the other end, and turns its packets into XMPI's frames and back.

#include <poll.h>

#include <cerrno>
#include <cstring>
#include <deque>

#include "core/p2p/match/context_id.hpp"
#include "core/p2p/match/envelope.hpp"
#include "core/p2p/protocol/credit.hpp"
#include "core/p2p/protocol/packet/packets.hpp"
#include "transports/gateway/connection.hpp"
#include "transports/gateway/formats.hpp"

namespace weft::gateway {
namespace {

using packet::Control;
using packet::Packet;

// XMPI aborts on a reset, which what it sends after this side has closed would cause.
constexpr std::chrono::seconds closing_grace(10);

class XmpiConnection final : public Connection {
 public:
  XmpiConnection(GatewayContext& gateway, PeerId peer, net::WatchedSocket socket, ContextId context)
      : Connection(gateway, peer, std::move(socket)), context_(context) {
    join_polled();
    ++gateway_.unpolled_streams;
  }
  ~XmpiConnection() override { --gateway_.unpolled_streams; }

  std::string_view kind() const override { return "xmpi"; }
  void greet() override {}

  std::unique_ptr<GracefulClose> part() override {
    return std::make_unique<GracefulClose>(std::move(stream_), closing_grace);
  }

  bool takes_eager_messages() const override { return false; }

  Count send(Header header, const Data& data, Count offset, SendFlags /*flags*/) override {
    const auto packet = static_cast<Packet>(header.kind);
    if (packet == Packet::data) return write_payload(data, offset);
    Control control;
    data.read(offset, &control, sizeof control);
    if (packet == Packet::rts) requests_.push_back(control);
    if (packet == Packet::credit) credit_ += control.bytes;
    if (packet == Packet::cts) {
      wanted_ = control.bytes;
      reading_ = Reading::stream;
    }
    due_ = true;
    return sizeof control;
  }

  bool poll(PollDepth /*depth*/) override { return due_ && serve(stream_.socket.descriptor()); }

  bool serve(int /*descriptor*/) override {
    due_ = wants_room_ = false;
    bool moved = answer_requests();
    // Enough to empty the socket of a peer that has gone, yet not to be kept by one that sends on.
    for (int reads = 0; (reads < 1024 || write_failed_) && !ending() && read(); ++reads)
      moved = true;
    if (write_failed_) end(false, "has closed its connection");
    watch();
    return moved;
  }

 private:
  enum class Reading : std::uint8_t { header, whole_payload, nothing, stream };

  void watch() {
    stream_.socket.watch(
        (reading_ == Reading::nothing ? 0U : EPOLLIN) | (wants_room_ ? EPOLLOUT : 0U), this);
  }

  void deliver(Header header, const Control& control) {
    gateway_.sink->deliver(peer_, header, std::as_bytes(std::span(&control, 1)));
  }

  // One at a time, so that an empty frame, which has no data packet, keeps its place.
  bool answer_requests() {
    bool moved = false;
    while (!requests_.empty() && !streaming_) {
      const Control rts = requests_.front();
      if (rts.bytes == 0 && write({}) == refused) break;
      streaming_ = rts.bytes > 0;
      if (!streaming_) finish_frame();
      deliver(header_of(Packet::cts), Control{.bytes = rts.bytes, .number = rts.number});
      moved = true;
    }
    return moved;
  }

  Count write_payload(const Data& data, Count offset) {
    const Count taken = write(gateway_.buffers.payload(data, offset, SIZE_MAX));
    if (taken != refused && offset + taken == data.bytes) finish_frame();
    return taken;
  }

  // XMPI misreads a header that comes in pieces, so one is written only to a socket with room, and
  // in one call with its payload.
  Count write(std::span<const std::byte> payload) {
    const XmpiHeader header{.length = static_cast<std::int32_t>(requests_.front().bytes)};
    const auto rest = std::as_bytes(std::span(&header, 1)).subspan(header_sent_);
    const iovec pieces[] = {net::piece(rest.data(), rest.size()),
                            net::piece(payload.data(), payload.size())};
    ssize_t count = 0;
    if (header_sent_ == 0 && stream_.socket.is_ready(POLLRDHUP)) {
      count = net::Socket::ended;
    } else if (header_sent_ > 0 || stream_.socket.is_ready(POLLOUT)) {
      count = stream_.socket.write(pieces);
    }
    if (count == net::Socket::ended) {
      write_failed_ = due_ = true;
      return refused;
    }
    header_sent_ += std::min(static_cast<std::size_t>(count), rest.size());
    const Count taken = count - std::ssize(rest);
    if (taken > 0 || (taken == 0 && payload.empty())) return taken;
    wants_room_ = true;
    watch();
    return refused;
  }

  void finish_frame() {
    requests_.pop_front();
    header_sent_ = 0;
    streaming_ = false;
    due_ = true;
  }

  // Returns whether any byte came.
  bool read_into(void* place, Count most, Count& count) {
    const iovec room[] = {net::piece(place, static_cast<std::size_t>(most))};
    count = stream_.socket.read(room);
    if (count != net::Socket::ended) return count > 0;
    const bool between_frames = reading_ == Reading::header && filled_ == 0;
    end(false, errno != 0 && errno != ECONNRESET
                   ? text("is lost: {}", std::strerror(errno))
                   : text("has closed its connection{}", between_frames ? "" : " inside a frame"));
    return false;
  }

  bool read() {
    Count count = 0;
    const Count left = header_.length - filled_;
    switch (reading_) {
      case Reading::header:
        if (!read_into(displace(&header_, filled_), Count{sizeof header_} - filled_, count))
          return false;
        if ((filled_ += count) == sizeof header_) begin_frame();
        return true;
      case Reading::whole_payload:
        if (!read_into(payload_.data() + filled_, left, count)) return false;
        if ((filled_ += count) == header_.length) deliver_whole();
        return true;
      case Reading::stream:
        if (left > 0 && !read_into(gateway_.buffers.received.get(),
                                   std::min<Count>(left, net::Buffers::size), count))
          return false;
        // What does not fit the receive is skipped.
        if (const Count kept = std::min(count, wanted_ - filled_); kept > 0) {
          gateway_.sink->deliver(peer_, header_of(Packet::data),
                                 {gateway_.buffers.received.get(), static_cast<std::size_t>(kept)});
        }
        if ((filled_ += count) == header_.length) await_header();
        return true;
      default:
        return false;
    }
  }

  void begin_frame() {
    if (std::string objection = header_.objection(); !objection.empty())
      return end(false, std::move(objection));
    filled_ = 0;
    if (header_.length > Limits().eager || charge_for(header_.length) > credit_) {
      reading_ = Reading::nothing;
      return deliver(envelope(Packet::rts), {.bytes = header_.length});
    }
    credit_ -= charge_for(header_.length);
    payload_.resize(header_.length);
    reading_ = Reading::whole_payload;
    if (header_.length == 0) deliver_whole();
  }

  void deliver_whole() {
    Header header = envelope(Packet::message);
    header.length = static_cast<std::uint32_t>(header_.length);
    await_header();
    gateway_.sink->deliver(peer_, header, payload_);
  }

  void await_header() {
    reading_ = Reading::header;
    filled_ = 0;
  }

  // The wildcard gives a frame the tag that the oldest receive asks for.
  Header envelope(Packet packet) const { return header_of(packet, {0, 0, context_, 0, any_tag}); }

  ContextId context_;
  bool due_ = false;

  std::deque<Control> requests_;
  bool streaming_ = false;  // the first RTS has had its CTS
  std::size_t header_sent_ = 0;
  bool wants_room_ = false;
  bool write_failed_ = false;

  Reading reading_ = Reading::header;
  XmpiHeader header_;
  Count filled_ = 0;  // of the header or of the payload
  Count wanted_ = 0;
  Count credit_ = Limits().first_allowance;
  std::vector<std::byte> payload_;
};

}  // namespace

std::unique_ptr<Connection> make_xmpi_connection(GatewayContext& gateway, PeerId peer,
                                                 net::WatchedSocket socket, std::uint32_t context) {
  return std::make_unique<XmpiConnection>(gateway, peer, std::move(socket), context);
}

}  // namespace weft::gateway
