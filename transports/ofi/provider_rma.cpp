#include "transports/ofi/provider_rma.hpp"

#include <rdma/fi_rma.h>

#include <algorithm>

#include "core/base/log.hpp"
#include "core/base/settings.hpp"
#include "core/runtime/secret.hpp"
#include "core/transport/tagged_transport.hpp"

namespace weft::ofi {
namespace {

constexpr std::uint64_t rma_capabilities =
    FI_RMA | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE;
// The mode that fi_mr(3) calls basic, which later headers deprecate.
constexpr int basic_mode = 1;
// A provider registers a longer buffer for the write, which then costs less than its copy.
constexpr std::size_t longest_copied_write = 8 << 10;
constexpr int tries_for_a_free_key = 8;

class MemoryRegion final : public Registration {
 public:
  explicit MemoryRegion(fid_mr& region, std::uint64_t first) : region_(region), first_(first) {}
  MemoryRegion(const MemoryRegion&) = delete;
  MemoryRegion& operator=(const MemoryRegion&) = delete;
  ~MemoryRegion() override { fi_close(&region_.fid); }

  MemoryKey key() const override { return {fi_mr_key(&region_), first_}; }
  void* descriptor() const { return fi_mr_desc(&region_); }

 private:
  fid_mr& region_;
  std::uint64_t first_;
};

int mode_of(const fi_info& info) {
  const int mode = info.domain_attr->mr_mode;
  return (mode & basic_mode) != 0 ? mode | FI_MR_VIRT_ADDR | FI_MR_PROV_KEY : mode;
}

}  // namespace

bool ProviderRma::is_in(const Offer& offer) {
  const fi_info& info = *offer.info;
  return (info.caps & rma_capabilities) == rma_capabilities &&
         info.domain_attr->mr_key_size <= sizeof(MemoryKey::key);
}

ProviderRma::ProviderRma(const Library& library, const Offer& offer, fid_domain& domain,
                         fid_ep& endpoint, std::function<fi_addr_t(PeerId)> address_of)
    : library_(library),
      domain_(domain),
      endpoint_(endpoint),
      address_of_(std::move(address_of)),
      mode_(mode_of(*offer.info)),
      // Without the highest bit, which rxm sets in 32-bit keys of its own.
      key_mask_(~std::uint64_t{0} >>
                (65 - 8 * std::max<std::size_t>(offer.info->domain_attr->mr_key_size, 2))),
      limits_{.largest = offer.largest,
              .copied = static_cast<Count>(
                  std::min(offer.info->tx_attr->inject_size, longest_copied_write)),
              .in_software = !provider_named(offer.provider).offloads_rma,
              .registers_buffers = (mode_ & FI_MR_LOCAL) != 0} {}

// With FI_MR_ALLOCATED the memory must be mapped, as a window's and a buffer's is.
std::unique_ptr<Registration> ProviderRma::register_memory(std::span<std::byte> memory, Use use) {
  const std::uint64_t access =
      use == Use::window ? FI_REMOTE_READ | FI_REMOTE_WRITE : FI_READ | FI_WRITE;
  fid_mr* region = nullptr;
  int result = -FI_ENOKEY;
  for (int tries = 0; result == -FI_ENOKEY && tries < tries_for_a_free_key; ++tries) {
    const std::uint64_t key =
        (mode_ & FI_MR_PROV_KEY) != 0 ? 0 : random_value<std::uint64_t>() & key_mask_;
    result = fi_mr_reg(&domain_, memory.data(), memory.size(), access, 0, key, 0, &region, nullptr);
  }
  std::unique_ptr<Registration> registration;
  if (result == 0) {
    registration = std::make_unique<MemoryRegion>(
        *region,
        (mode_ & FI_MR_VIRT_ADDR) != 0 ? reinterpret_cast<std::uintptr_t>(memory.data()) : 0);
  }
  if (result == 0 && (mode_ & FI_MR_ENDPOINT) != 0) {
    result = fi_mr_bind(region, &endpoint_.fid, 0);
    if (result == 0) result = fi_mr_enable(region);
  }
  if (result == 0) return registration;
  if (use == Use::window && settings().verbose) {
    log("cannot register a window of {} bytes, so commands reach it: {}", memory.size(),
        library_.describe(result));
  }
  return nullptr;
}

bool ProviderRma::write(const RmaOperation& operation, OperationContext& context) {
  return begin(true, operation, context);
}

bool ProviderRma::read(const RmaOperation& operation, OperationContext& context) {
  return begin(false, operation, context);
}

bool ProviderRma::begin(bool writes, const RmaOperation& operation, OperationContext& context) {
  const iovec here{operation.buffer.data(), operation.buffer.size()};
  const auto* region = static_cast<const MemoryRegion*>(operation.registration);
  void* descriptor = region != nullptr ? region->descriptor() : nullptr;
  const fi_rma_iov there{operation.memory.first + static_cast<std::uint64_t>(operation.offset),
                         here.iov_len, operation.memory.key};
  const fi_msg_rma request{.msg_iov = &here,
                           .desc = &descriptor,
                           .iov_count = 1,
                           .addr = address_of_(operation.peer),
                           .rma_iov = &there,
                           .rma_iov_count = 1,
                           .context = static_cast<Workspace*>(&context),
                           .data = 0};
  const std::uint64_t copies = std::ssize(operation.buffer) <= limits_.copied ? FI_INJECT : 0;
  const ssize_t result =
      writes ? fi_writemsg(&endpoint_, &request, FI_COMPLETION | FI_DELIVERY_COMPLETE | copies)
             : fi_readmsg(&endpoint_, &request, FI_COMPLETION);
  if (result == -FI_EAGAIN) return false;
  library_.check(result, writes ? "fi_writemsg" : "fi_readmsg");
  return true;
}

}  // namespace weft::ofi
