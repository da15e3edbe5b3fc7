#include "core/p2p/protocol/packet/packet_protocol.hpp"

#include "core/p2p/protocol/packet/rendezvous.hpp"
#include "core/p2p/protocol/packet/stored_message.hpp"
#include "core/runtime/job.hpp"

namespace weft::packet {

std::unique_ptr<Endpoint> PacketProtocol::open(PeerId peer) {
  auto endpoint = std::make_unique<PacketEndpoint>(*this, sender, peer, endpoints_.config.limits);
  const Job* job = endpoints_.config.job;
  if (job == nullptr || !job->is_external(peer)) ranks_.push_back(endpoint.get());
  return endpoint;
}

void PacketProtocol::signal(Endpoint& to, Signal signal) {
  const Header words{0, 0, signal.number, static_cast<std::int32_t>(signal.origin),
                     static_cast<std::int32_t>(signal.kind)};
  const auto [first, second, third, fourth] = signal.words;
  sender.send_control(as_packet(to), header_of(Packet::signal, words),
                      {0, first, second, PeerAddress{third} << 32 | fourth});
  if (signal.is_for_recovery() && to.is_backlogged()) endpoints_.host.request_progress();
}

// Messages whose RTS came for want of credit have the first call on it.
void PacketProtocol::return_credit(Endpoint& endpoint) {
  PacketEndpoint& from = as_packet(endpoint);
  while (!from.starved.empty()) {
    auto& message = static_cast<StoredMessage&>(from.starved.front());
    if (!from.credit.advance(charge_for(message.length))) return endpoints_.note_starvation(from);
    message.fetch(endpoints_.blocks);
  }
  sender.send_control(from, header_of(Packet::credit), {.bytes = from.credit.take_owed()});
}

void PacketProtocol::lose(Endpoint& endpoint) {
  PacketEndpoint& lost = as_packet(endpoint);
  while (!lost.starved.empty()) static_cast<StoredMessage&>(lost.starved.front()).stop_starving();
  if (ReceiveTarget* target = std::exchange(lost.arriving, nullptr))
    target->end_transfer(lost.loss);
  while (!lost.accepted.empty()) end_stream(lost).end_transfer(lost.loss);
  lost.local = nullptr;
  if (lost.link != nullptr && std::ranges::count(ranks_, &lost) > 0) lost.link->reclaim();
  sender.lose(lost);
}

void PacketProtocol::add_to(Census& census) const {
  census.waiting_sends += sender.numbered_sends();
  census.open_sends += sender.numbered_sends();
  for (const PacketEndpoint* peer : ranks_) {
    const auto sent = static_cast<std::int64_t>(peer->traffic.sent.messages) + peer->controls_sent;
    census.sent += sent;
    const auto arrived = static_cast<std::int64_t>(peer->traffic.received.messages) +
                         peer->unmatched + peer->controls_arrived;
    if (census.counts(peer->peer)) census.in_flight += sent - arrived;
    census.is_moving |= peer->arriving != nullptr || peer->is_receiving();
  }
}

}  // namespace weft::packet
