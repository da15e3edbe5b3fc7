// Feeds any bytes to what reads port names, handshakes, contacts and frames. The first byte picks
// which.

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <cstring>

#include "core/base/error.hpp"
#include "transports/gateway/authenticator.hpp"
#include "transports/gateway/contact.hpp"
#include "transports/net/frame_reader.hpp"

namespace fuzz {
namespace {

using namespace weft;
using namespace weft::gateway;
using Input = std::span<const std::byte>;

void require(bool holds) {
  if (!holds) std::abort();
}

template <class Message>
Message message_in(Input input) {
  Message message;
  std::memcpy(&message, input.data(), std::min(input.size(), sizeof message));
  return message;
}

void read_names(std::string_view written) {
  try {
    const Destination port = read_port_name(written);
    const std::string name = write_port_name(port);
    require(name.size() <= max_port_name && write_port_name(read_port_name(name)) == name);
    require(read_port_name(name).secret == port.secret);
  } catch (const Error& error) {
    require(error.error_class() == ErrorClass::port);
  }
  try {
    require(XmpiName::read(written).port != 0);
  } catch (const Error& error) {
    require(error.error_class() == ErrorClass::port);
  }
}

void read_messages(Input input) {
  const Secret key{{1, 2}};
  require(!message_in<Reply>(input).answers(Proof{}, key));
  const auto line = message_in<LineHeader>(input);
  require(!line.objection().empty() || line.size <= LineHeader::max_size);
  const auto header = message_in<XmpiHeader>(input);
  require(!header.objection().empty() || header.length >= 0);
  if (const auto contact = GatewayContact::read(input))
    require(GatewayContact::read(contact->write()).has_value());
}

void never_admit(net::WatchedSocket /*socket*/, const Proof& /*proof*/) { std::abort(); }

void connect_and_send(Input input, std::size_t piece) {
  static net::Reactor sockets;
  static net::Acceptor acceptor(16, net::Acceptor::OutOfDescriptors::wait);
  static Authenticator process(sockets, acceptor, never_admit);
  static Authenticator port(process, never_admit);
  static const LocalAddress address = port.listen_locally();
  {
    const net::WatchedSocket caller = net::WatchedSocket::connect_locally(sockets, address);
    require(static_cast<bool>(caller));
    for (; !input.empty(); input = input.subspan(std::min(piece, input.size()))) {
      const iovec next[] = {net::piece(input.data(), std::min(piece, input.size()))};
      if (caller.write(next) <= 0) break;
      sockets.serve(PollDepth::thorough);
    }
  }
  for (pollfd ready{sockets.descriptor(), POLLIN, 0}; poll(&ready, 1, 0) > 0;)
    sockets.serve(PollDepth::thorough);
}

struct Frames final : net::FrameSink {
  void take(const net::Frame& frame, Input payload) override {
    require(frame.is_valid() && payload.size() == frame.size);
    bytes += sizeof frame + std::vector(payload.begin(), payload.end()).size();
  }
  // Of the exact size, so that a write past it is seen.
  std::byte* landing(const net::Frame& frame) override {
    return frame.header.tag % 2 == 0 ? nullptr
                                     : (place = std::vector<std::byte>(frame.size)).data();
  }

  std::size_t bytes = 0;
  std::vector<std::byte> place;
};

void cut_frames(Input input, std::size_t piece) {
  std::array<int, 2> ends{};
  require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) == 0);
  const net::Socket reading(ends[0]);
  const Descriptor writing(ends[1]);
  require(write(writing.get(), input.data(), input.size()) == std::ssize(input));
  std::vector<std::byte> shared(sizeof(net::Frame) + piece);
  net::FrameReader reader;
  Frames frames;
  while (reader.read(reading, shared, frames) == net::FrameReader::Result::more) {
  }
  require(frames.bytes <= input.size());
}

}  // namespace
}  // namespace fuzz

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  if (size < 2) return 0;
  const fuzz::Input input = std::as_bytes(std::span(data, size)).subspan(1);
  const std::size_t piece = data[0] / 4 + 1;
  switch (data[0] % 4) {
    case 0:
      fuzz::read_names({reinterpret_cast<const char*>(input.data()), input.size()});
      break;
    case 1:
      fuzz::read_messages(input);
      break;
    case 2:
      fuzz::connect_and_send(input, piece);
      break;
    default:
      fuzz::cut_frames(input, piece);
  }
  return 0;
}
