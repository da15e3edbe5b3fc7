#include "core/p2p/protocol/packet/rendezvous.hpp"

#include "core/p2p/protocol/packet/sender.hpp"

namespace weft::packet {
namespace {

// Returns how many bytes at the start of the target are left to the sender.
Count copy_singly(PacketEndpoint& from, Index number, const ReceiveTarget& target,
                  PeerAddress source) {
  const Count length = target.expected;
  std::byte* const base = target.into.base;
  const auto share = from.local->receivers_share(base, source, length, from.sender.business());
  if (!share) return length;
  const Count left = length - *share;
  if (left > 0) {
    from.sender.send_control(from, header_of(Packet::put),
                             {.bytes = left, .number = number, .address = address_for_peer(base)});
  }
  const PeerAddress last_part = source + static_cast<PeerAddress>(left);
  return *share > 0 && from.local->read(base + left, last_part, *share, length) ? left : length;
}

}  // namespace

void send_cts(PacketEndpoint& from, Index number, Count length, ReceiveTarget& target,
              PeerAddress source) {
  Sender& sender = from.sender;
  if (!sender.connect(from)) return target.end_transfer(from.loss);
  target.expected = std::min(length, target.into.bytes);
  if (source != 0 && target.into.layout == nullptr && from.local != nullptr) {
    target.expected = copy_singly(from, number, target, source);
  }
  sender.send_control(from, header_of(Packet::cts), {.bytes = target.expected, .number = number});
  if (target.expected == 0) return target.end_transfer(nullptr);
  from.accepted.push_back(target);
  sender.await(from);
}

void release_sender(PacketEndpoint& from, Index number, bool refused) {
  from.sender.send_control(from, header_of(Packet::cts),
                           {.number = number, .flag = refused ? 1U : 0U});
}

ReceiveTarget& end_stream(PacketEndpoint& from) {
  ReceiveTarget& target = from.accepted.front();
  from.accepted.pop_front();
  return target;
}

}  // namespace weft::packet
