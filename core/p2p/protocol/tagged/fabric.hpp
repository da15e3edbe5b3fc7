#pragma once

#include "core/p2p/protocol/endpoint_table.hpp"
#include "core/p2p/protocol/tagged/tagged_endpoint.hpp"
#include "core/transport/remote_memory.hpp"

namespace weft::tagged {

// What the parts of the protocol share.
struct Fabric {
  Fabric(EndpointTable& table, std::unique_ptr<TaggedTransport> carrier)
      : endpoints(table),
        blocks(table.blocks),
        transport(std::move(carrier)),
        limits(transport->limits()),
        layout(limits.tag_bits),
        longest_whole(std::min(limits.largest, table.config.limits.longest_whole)) {}

  // The most that a stream moves at a time to or from a buffer.
  Count piece_for(bool has_gaps) const {
    return has_gaps ? std::min(limits.largest, endpoints.config.limits.piece) : limits.largest;
  }

  Count bytes_in_rma() const {
    const FabricMemory* memory = transport->fabric_memory();
    if (memory == nullptr) return 0;
    Count bytes = 0;
    for (const RmaTransfer& transfer : memory->under_way) bytes += transfer.bytes;
    return bytes;
  }

  // A provider need not fail them when their peer is lost.
  void end_rma_with(const Endpoint& lost) const {
    FabricMemory* memory = transport->fabric_memory();
    if (memory == nullptr) return;
    for (auto next = memory->under_way.begin(); next != memory->under_way.end();) {
      RmaTransfer& transfer = *next++;
      if (transfer.peer == lost.peer) transfer.end(lost.loss);
    }
  }

  TaggedEndpoint& endpoint(PeerId peer) const { return as_tagged(endpoints[peer]); }

  // An operation with this peer has failed; returns its error. The peer is lost once what had
  // arrived from it has been claimed.
  const Error& fail(TaggedEndpoint& peer, std::string_view cause) {
    if (peer.loss != nullptr) return *peer.loss;
    if (!peer.failure) {
      peer.failure = std::make_unique<Error>(endpoints.config.class_of_death(),
                                             text("rank {} can no longer be reached over {}: {}",
                                                  peer.peer, transport->provider(), cause));
      failed.push_back(&peer);
      claims_due = true;
    }
    return *peer.failure;
  }

  EndpointTable& endpoints;
  BlockAllocator& blocks;
  const std::unique_ptr<TaggedTransport> transport;
  const TaggedLimits limits;
  const TagLayout layout;
  const Count longest_whole;  // a longer message is announced
  std::vector<TaggedEndpoint*> peers;
  std::vector<TaggedEndpoint*> failed;
  bool claims_due = false;  // the next poll is to claim all that is unexpected
};

}  // namespace weft::tagged
