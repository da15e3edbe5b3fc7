#pragma once

#include "core/p2p/protocol/packet/packet_endpoint.hpp"

// The receiver's side of a numbered message.
namespace weft::packet {

// Asks for as much of `length` bytes as fits the target, which may end at once. `source` is the
// address that the RTS gave, if any.
void send_cts(PacketEndpoint& from, Index number, Count length, ReceiveTarget& target,
              PeerAddress source = 0);
// Ends a send that waits, and asks for no bytes.
void release_sender(PacketEndpoint& from, Index number, bool refused = false);
// Takes the oldest target that has been sent a CTS off its endpoint.
ReceiveTarget& end_stream(PacketEndpoint& from);

}  // namespace weft::packet
