#include "transports/ofi/library.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "core/base/error.hpp"

namespace weft::ofi {
namespace {

// The oldest that has everything used here. Later libraries keep its meanings.
constexpr std::uint32_t api_version = FI_VERSION(1, 9);
// Longer messages are sent in pieces. InfiniBand allows no more, and providers count in 32 bits.
constexpr std::size_t largest_message = std::size_t{1} << 30;

SharedLibrary load() {
  SharedLibrary library("libfabric.so.1");
  if (!library) fail(ErrorClass::other, "libfabric cannot be loaded: {}", library.failure());
  return library;
}

Offer offer_of(fi_info& info) {
  Offer offer{.provider = info.fabric_attr->prov_name,
              .device = info.domain_attr->name != nullptr ? info.domain_attr->name : "",
              .address = {},
              .data_bytes = info.domain_attr->cq_data_size,
              .largest = static_cast<Count>(std::min(info.ep_attr->max_msg_size, largest_message)),
              .info = &info};
  // A provider that leaves the format at 0 has no reserved bits.
  if (const std::uint64_t format = info.ep_attr->mem_tag_format; format != 0) {
    offer.tag_bits = 64 - std::countl_zero(format);
  }
  const bool ip = info.addr_format == FI_SOCKADDR || info.addr_format == FI_SOCKADDR_IN ||
                  info.addr_format == FI_SOCKADDR_IN6;
  if (ip && info.src_addr != nullptr) {
    if (const auto endpoint =
            net::SocketAddress::from(static_cast<const sockaddr*>(info.src_addr))) {
      offer.address = endpoint->address;
    }
  }
  return offer;
}

}  // namespace

SignalKeeper::SignalKeeper() {
  for (int signal = 1; signal < standard_signals; ++signal) {
    sigaction(signal, nullptr, &actions_[signal]);
  }
}

SignalKeeper::~SignalKeeper() {
  for (int signal = 1; signal < standard_signals; ++signal) {
    struct sigaction now {};
    sigaction(signal, nullptr, &now);
    if (now.sa_handler != actions_[signal].sa_handler) {
      sigaction(signal, &actions_[signal], nullptr);
    }
  }
}

Library::Library() : library_(load()), infos_(nullptr, WEFT_IMPORT(library_, fi_freeinfo)) {
  prepare_environment(release());
  fi_info* found = nullptr;
  const auto ask = [&](std::uint64_t capabilities) {
    return WEFT_IMPORT(library_, fi_getinfo)(api_version, nullptr, nullptr, 0,
                                             hints(capabilities).get(), &found);
  };
  // Every provider in the table has RMA. One without it is found if FI_PROVIDER names it.
  int result = ask(FI_RMA);
  if (result == -FI_ENODATA) result = ask(0);
  if (result != -FI_ENODATA) check(result, "fi_getinfo");
  infos_.reset(found);
  for (fi_info* info = found; info != nullptr; info = info->next) {
    offers_.push_back(offer_of(*info));
  }
}

Library::Info Library::hints(std::uint64_t capabilities) const {
  // The library allocates them, because its structures may be longer than those in the headers.
  Info hints(WEFT_IMPORT(library_, fi_dupinfo)(nullptr), infos_.get_deleter());
  if (!hints) throw std::bad_alloc();
  hints->caps = FI_TAGGED | FI_DIRECTED_RECV | capabilities;
  hints->mode = FI_CONTEXT | FI_CONTEXT2;
  hints->ep_attr->type = FI_EP_RDM;
  hints->tx_attr->msg_order = FI_ORDER_SAS;
  hints->rx_attr->msg_order = FI_ORDER_SAS;
  hints->tx_attr->op_flags = FI_COMPLETION;
  hints->rx_attr->op_flags = FI_COMPLETION;
  fi_domain_attr& domain = *hints->domain_attr;
  domain.cq_data_size = 4;
  domain.threading = FI_THREAD_DOMAIN;
  domain.data_progress = FI_PROGRESS_MANUAL;
  domain.resource_mgmt = FI_RM_ENABLED;
  domain.av_type = FI_AV_TABLE;
  // Without FI_MR_LOCAL, a provider that needs registered buffers registers them itself.
  domain.mr_mode = FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
  return hints;
}

Release Library::release() const {
  const std::uint32_t version = WEFT_IMPORT(library_, fi_version)();
  return {FI_MAJOR(version), FI_MINOR(version)};
}

std::string Library::version() const { return text("{}.{}", release().first, release().second); }

fid_fabric* Library::open_fabric(const fi_info& info) const {
  fid_fabric* fabric = nullptr;
  check(WEFT_IMPORT(library_, fi_fabric)(info.fabric_attr, &fabric, nullptr), "fi_fabric");
  return fabric;
}

const char* Library::describe(long code) const {
  return WEFT_IMPORT(library_, fi_strerror)(static_cast<int>(std::abs(code)));
}

void Library::check(long result, const char* call) const {
  if (result < 0) fail(ErrorClass::other, "{} failed: {}", call, describe(result));
}

}  // namespace weft::ofi
