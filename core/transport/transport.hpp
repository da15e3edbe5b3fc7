#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "core/runtime/peer.hpp"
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

// The memory of a peer on this host, which the kernel copies from and to directly.
class PeerMemory {
 public:
  // Comes before each copy, and only once a packet has come from the peer.
  virtual bool is_open() = 0;
  // After a false result, any part of the bytes may have been copied.
  virtual bool read(std::byte* to, PeerAddress from, Count size) = 0;
  virtual bool write(PeerAddress to, const std::byte* from, Count size) = 0;

 protected:
  ~PeerMemory() = default;
};

class RingSender;
class Copier;
class CpuBalancer;
class RingReceiver;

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
  // Null if there is no hope of direct copies. It lives as long as the link.
  virtual PeerMemory* peer_memory() { return nullptr; }
  // Null unless long messages are copied into shared memory.
  virtual Copier* copier() { return nullptr; }

 protected:
  ~Link() = default;
};

// Where transports hand in what arrives. Its functions may call `Link::send` and
// `Transport::connect`, but not `Transport::poll`.
class Sink {
 public:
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

  // The transport has taken a packet that it cannot pass on now. It will be polled for as long as
  // it `holds_packets`, even if the program makes no further call.
  virtual void request_progress() {}

 protected:
  ~Sink() = default;
};

enum class PollDepth : std::uint8_t {
  // One turn of a spin: the transport may skip costly places, if it looks there now and then.
  quick,
  // Everything that has reached this process is delivered, from new connections too.
  thorough,
};

// Moves packets between processes. A transport publishes its address in the modex when it is
// made, and is started after the job has exchanged addresses.
class Transport {
 public:
  virtual ~Transport() = default;

  virtual std::string_view name() const = 0;
  virtual void start(Sink& sink) = 0;
  // False if its links treat `SendFlags::burst` like `SendFlags::now`.
  virtual bool holds_bursts() const { return true; }

  // The link to `peer`, which lives as long as the transport, or null if this transport does not
  // reach it. Called once for each peer, and never blocks.
  virtual Link* connect(PeerId peer) = 0;

  // Null if there is none, or none yet. It lives until the peer is lost.
  virtual RingReceiver* ring_receiver(PeerId /*peer*/) { return nullptr; }
  // Null unless its ranks share memory and cores. It lives from `start` on.
  virtual CpuBalancer* seating() { return nullptr; }

  // Delivers what has arrived and pushes out what is held. Returns whether anything moved.
  virtual bool poll(PollDepth depth) = 0;

  // Whether some packet taken will leave only if the transport is polled.
  virtual bool holds_packets() { return false; }
  // Whether every packet taken would still arrive if this process exited now.
  virtual bool drained() = 0;

  // Returns a descriptor that, until `end_sleep`, becomes readable when a packet arrives, a held
  // one can move, or a link that refused has room; or -1 if it can only be polled. The caller polls
  // once more after this, and then sleeps for a bounded time.
  virtual int begin_sleep() = 0;
  virtual void end_sleep() = 0;
};

}  // namespace weft
