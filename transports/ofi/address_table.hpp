#pragma once

#include <rdma/fi_domain.h>

#include <functional>

#include "core/runtime/peer.hpp"
#include "transports/ofi/library.hpp"

namespace weft::ofi {

// The ranks of a job, as an endpoint needs to know them.
struct Directory {
  std::size_t size = 0;
  std::vector<PeerId> left_out;  // are not reached through the provider
  // All addresses have one length.
  std::function<std::vector<std::byte>(PeerId)> address_of;
};

// The provider's numbers for the peers. If it allows, it gets a peer's address on first use.
class AddressTable {
 public:
  AddressTable(const Library& library, const Provider& provider)
      : library_(library), provider_(provider) {}

  void start(fid_av& table, Directory peers);

  bool has(PeerId peer) const { return peer < numbers_.size() && numbers_[peer] != left_out; }
  // Throws if the provider does not accept the address.
  fi_addr_t operator[](PeerId peer) {
    if (numbers_[peer] == not_inserted) [[unlikely]]
      insert_around(peer);
    return numbers_[peer];
  }

 private:
  static constexpr fi_addr_t left_out = FI_ADDR_NOTAVAIL;
  static constexpr fi_addr_t not_inserted = FI_ADDR_NOTAVAIL - 1;

  void insert_around(PeerId peer);
  void insert(std::size_t first, std::size_t end);

  const Library& library_;
  const Provider& provider_;
  fid_av* table_ = nullptr;
  Directory peers_;
  std::vector<fi_addr_t> numbers_;
};

}  // namespace weft::ofi
