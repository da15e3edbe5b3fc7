#include "transports/ofi/address_table.hpp"

#include <algorithm>

#include "core/base/error.hpp"

namespace weft::ofi {

void AddressTable::start(fid_av& table, Directory peers) {
  table_ = &table;
  peers_ = std::move(peers);
  numbers_.assign(peers_.size, not_inserted);
  for (const PeerId peer : peers_.left_out) numbers_[peer] = left_out;
  if (library_.release() < provider_.learns_addresses) insert(0, peers_.size);
}

[[gnu::noinline]] void AddressTable::insert_around(PeerId peer) {
  const auto batch = static_cast<std::size_t>(provider_.address_batch);
  const std::size_t first = peer - peer % batch;
  insert(first, std::min(first + batch, peers_.size));
}

void AddressTable::insert(std::size_t first, std::size_t end) {
  std::vector<PeerId> wanted;
  std::vector<std::byte> addresses;
  for (auto peer = static_cast<PeerId>(first); peer < end; ++peer) {
    if (numbers_[peer] != not_inserted) continue;
    wanted.push_back(peer);
    const std::vector<std::byte> address = peers_.address_of(peer);
    addresses.insert(addresses.end(), address.begin(), address.end());
  }
  if (wanted.empty()) return;
  std::vector<fi_addr_t> numbers(wanted.size(), FI_ADDR_NOTAVAIL);
  const int added =
      fi_av_insert(table_, addresses.data(), wanted.size(), numbers.data(), 0, nullptr);
  for (std::size_t i = 0; i < wanted.size(); ++i) {
    if (added < 0 || numbers[i] == FI_ADDR_NOTAVAIL) {
      fail(ErrorClass::other, "libfabric does not accept the address of rank {}: {}", wanted[i],
           library_.describe(added < 0 ? added : FI_EADDRNOTAVAIL));
    }
    numbers_[wanted[i]] = numbers[i];
  }
}

}  // namespace weft::ofi
