#pragma once

#include <rdma/fi_endpoint.h>

#include <functional>

#include "core/transport/remote_memory.hpp"
#include "transports/ofi/library.hpp"

namespace weft::ofi {

// The RMA of an endpoint, in any of fi_mr(3)'s usual registration modes. Its
// operations end in the endpoint's completion queue.
class ProviderRma final : public FabricMemory {
 public:
  static bool is_in(const Offer& offer);

  ProviderRma(const Library& library, const Offer& offer, fid_domain& domain, fid_ep& endpoint,
              std::function<fi_addr_t(PeerId)> address_of);

  const RmaLimits& limits() const override { return limits_; }
  std::unique_ptr<Registration> register_memory(std::span<std::byte> memory, Use use) override;
  bool write(const RmaOperation& operation, OperationContext& context) override;
  bool read(const RmaOperation& operation, OperationContext& context) override;

 private:
  bool begin(bool writes, const RmaOperation& operation, OperationContext& context);

  const Library& library_;
  fid_domain& domain_;
  fid_ep& endpoint_;
  std::function<fi_addr_t(PeerId)> address_of_;
  int mode_;
  std::uint64_t key_mask_;
  RmaLimits limits_;
};

}  // namespace weft::ofi
