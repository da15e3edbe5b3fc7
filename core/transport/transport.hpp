#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "core/runtime/peer.hpp"
#include "core/transport/pollable.hpp"
#include "core/transport/presence.hpp"
#include "datatypes/data.hpp"

namespace weft {

// Goes before each packet's payload. Transports carry it without reading it, and it is small
// enough to be passed in two registers.
struct Header {
  std::uint32_t kind : 8;
  std::uint32_t length : 24;
  std::uint32_t context;
  std::int32_t source;
  std::int32_t tag;
};
static_assert(sizeof(Header) == 16);

enum class SendFlags : std::uint8_t {
  // The packet must get to the peer with no further call into the transport, if there is room.
  now,
  // The packet is a non-blocking send. Deep in a burst of these a transport may hold it back to
  // join it with the next ones, until its next `poll` or `SendFlags::now` packet.
  burst,
};

// A place in the memory of another process.
using PeerAddress = std::uintptr_t;

inline PeerAddress address_for_peer(const void* place) {
  return reinterpret_cast<PeerAddress>(place);
}

// What else the receiver of a long message has to do.
enum class Busy : std::uint8_t { no, sending, computing };

// What a link within one host does for long messages. It may have the kernel copy one from buffer
// to buffer, which is a single copy, where a stream through the link's memory takes two.
class LocalCopies {
 public:
  // Copies a piece of a message of `length` bytes out of the link's memory.
  virtual void copy_out(std::byte* to, std::span<const std::byte> piece, Count length) = 0;

  // Whether an RTS is to give its buffer's address.
  virtual bool offers_single_copy() const = 0;
  // How many of the last bytes of a message the receiver is to read. The sender writes the others.
  // With none, the message is streamed.
  virtual std::optional<Count> receivers_share(const std::byte* to, PeerAddress from, Count length,
                                               Busy receiver) = 0;
  // After a false result, any part of the bytes may have been copied.
  virtual bool read(std::byte* to, PeerAddress from, Count size, Count length) = 0;
  virtual bool write(PeerAddress to, const std::byte* from, Count size) = 0;
  // The caller has waited a while for the peer's part in a long message.
  virtual void summon() {}

 protected:
  ~LocalCopies() = default;
};

class Neighbour;
class RingSender;
class RingReceiver;
class Transport;

// The way to one peer. Packets arrive whole and in the order sent.
class Link {
 public:
  static constexpr Count refused = -1;
  // A payload of at most this many bytes is never split.
  static constexpr Count indivisible = 64;

  // Sends one packet: `header`, and as many of the bytes of `data` from `offset` on as the
  // transport likes, at least one if there are any. Returns how many it took, or `refused` if
  // there is no room now. Never blocks, and keeps no reference to `data`.
  virtual Count send(Header header, const Data& data, Count offset, SendFlags flags) = 0;

  // Null unless the link is a ring. It lives as long as the link.
  virtual RingSender* ring_sender() { return nullptr; }
  // Null unless the link is within one host. It lives as long as the link.
  virtual LocalCopies* local_copies() { return nullptr; }
  // False if every message has to start with an RTS.
  virtual bool takes_eager_messages() const { return true; }
  // For a rank of this job that has gone: takes back what it will never read.
  virtual void reclaim() {}

 protected:
  ~Link() = default;
};

// Where transports hand in what arrives. Its functions may call `Link::send` and
// `Transport::connect`, but not `Transport::poll`.
class Sink {
 public:
  // Comes before the first packet from a peer, and again if one that has left comes back. The ring,
  // if there is one, lives until the peer is lost.
  virtual void attach(PeerId /*peer*/, const Transport& /*route*/, RingReceiver* /*ring*/) {}

  // The payload is valid during the call. A false result says that a waiting caller has what it
  // came for, so that `poll` should return soon; the packet has been taken either way.
  virtual bool deliver(PeerId from, Header header, std::span<const std::byte> payload) = 0;

  // May take packets from the head of this peer's ring, which is quicker than `deliver`. The result
  // means the same.
  virtual bool drain(PeerId /*from*/, RingReceiver& /*ring_receiver*/) { return true; }

  // The final place of the `size` payload bytes of the packet that comes next from this peer, or
  // null if it has none. A transport may read them straight there, over several polls, and then
  // deliver that place as the payload.
  virtual std::byte* landing(PeerId from, Header header, Count size) = 0;

  // Packets to or from this peer have been lost, and no more will be carried.
  virtual void lose(PeerId peer, std::string_view cause) = 0;

  // These three are for processes of other jobs. After `part`, only what needs that very process
  // fails: wildcards and collectives go on.
  virtual void part(PeerId peer, std::string_view cause) { lose(peer, cause); }
  // The number of a peer that has gone may stand for a live one again.
  virtual void renew(PeerId /*peer*/) {}
  // Whether some message to this peer has yet to be given to its link.
  virtual bool owes(PeerId /*peer*/) { return false; }

  // The transport has taken a packet that it cannot pass on now. It will be polled for as long as
  // it `holds_packets`, even if the program makes no further call.
  virtual void request_progress() {}

 protected:
  ~Sink() = default;
};

// Moves packets between processes. A transport publishes its address in the modex when it is
// made, and is started after the job has exchanged addresses.
class Transport : public Pollable {
 public:
  virtual void start(Sink& sink) = 0;
  // False if its links treat `SendFlags::burst` like `SendFlags::now`.
  virtual bool holds_bursts() const { return true; }
  // Whether the ranks that it reaches may share memory for other ends too.
  virtual bool shares_memory() const { return false; }
  // Null unless it shares memory with this peer. It lives as long as the transport.
  virtual Neighbour* neighbour(PeerId /*peer*/) { return nullptr; }

  // This process's, where its peers can see it; or null. It is asked for after `start`.
  virtual Presence* presence() { return nullptr; }

  // The link to `peer`, which lives as long as the transport, or null if this transport does not
  // reach it. Called once for each peer, and never blocks.
  virtual Link* connect(PeerId peer) = 0;
};

}  // namespace weft
