#include "transports/ofi/providers.hpp"

#include <algorithm>
#include <cstdlib>
#include <string>

#include "datatypes/text.hpp"

namespace weft::ofi {
namespace {

// rxm gives each unexpected message a whole buffer of this size.
constexpr Count rxm_buffer = 16384;

constexpr Release every_release{};
constexpr Release rxm_learns_addresses{1, 15};
// opx does not finish a claimed message that came eagerly in several packets. From the first of
// these releases on such messages can be turned off, and the second mends them.
constexpr Release opx_has_switch{1, 22};
constexpr Release opx_is_mended{2, 6};

constexpr Provider table[] = {
    {.name = "psm2",
     .adapter = AdapterKind::omni_path,
     .picks_adapter = true,
     .learns_addresses = every_release,
     .connects_to_receive = true,
     .prompt = 16000,
     .unexpected = 256},
    // Its pool of unexpected messages has no bound, and gives each a whole packet of 8 KiB.
    {.name = "opx",
     .adapter = AdapterKind::omni_path,
     .picks_adapter = true,
     .shares_memory = true,
     .learns_addresses = every_release,
     .address_batch = 64,
     .claim_fault = {opx_has_switch, 4097, 16384},
     .unexpected = 256},
    {.name = "cxi",
     .adapter = AdapterKind::slingshot,
     .sizes_queue = true,
     .offloads_rma = true,
     .learns_addresses = every_release},
    {.name = "efa",
     .adapter = AdapterKind::efa,
     .shares_memory = true,
     .learns_addresses = every_release,
     .unexpected = 256},
    {.name = "verbs;ofi_rxm",
     .adapter = AdapterKind::verbs,
     .wakes = true,
     .offloads_rma = true,
     .learns_addresses = rxm_learns_addresses,
     .prompt = rxm_buffer,
     .unexpected = 256},
    // Its queue has a descriptor too, but signalling that costs each message system calls.
    {.name = "tcp;ofi_rxm",
     .over_ip = true,
     .learns_addresses = rxm_learns_addresses,
     .prompt = rxm_buffer,
     .unexpected = 256},
    {.name = "tcp", .over_ip = true, .wakes = true, .prompt = 16384, .unexpected = 256},
    {.name = "psm3",
     .picks_adapter = true,
     .learns_addresses = every_release,
     .connects_to_receive = true,
     .prompt = 8000,
     .unexpected = 256},
    {.name = "sockets",
     .over_ip = true,
     .sends_when_polled = true,
     .matches_lazily = true,
     .prompt = 64 << 10,
     .unexpected = 256},
    {.name = "net", .refusal = "it holds only one claimed message at a time"},
    {.name = "net;ofi_rxm", .refusal = "libfabric has replaced it with tcp;ofi_rxm"},
    {.name = "shm", .refusal = "it hangs on truncation, and Weft has its own shared memory"},
    {.name = "sm2", .refusal = "Weft has its own shared memory"},
    {.name = "udp;ofi_rxd", .refusal = "it does not report truncation"},
    {.name = "verbs;ofi_rxd", .refusal = "it does not report truncation"},
    {.name = "", .sends_when_polled = true, .unexpected = 256},
};

struct Variable {
  const char* name;
  const char* value;
  bool only_without_adapter = false;
};

constexpr Variable variables[] = {
    // With these buffers, the message after a truncated one is lost.
    {"FI_OFI_RXM_ENABLE_DYN_RBUF", "0"},
    // Turns off segmented messages: after a claim or a truncation, the later segments of one
    // would be matched as messages of their own.
    {"FI_OFI_RXM_SAR_LIMIT", "1"},
    // Past this many unexpected messages, tcp stops reading from a peer.
    {"FI_TCP_MAX_SAVED", "1000000"},
    // rxm posts one buffer too many for each long message that was unexpected, until the queue is
    // full. Over tcp only a connection's own queue has a limit; the shared one grows for ever.
    {"FI_OFI_RXM_USE_SRX", "0", true},
    // TCP has flow control of its own, so a connection needs few buffers.
    {"FI_OFI_RXM_MSG_RX_SIZE", "16", true},
    // sockets reads a header only when it is whole, so a buffer that fills in the middle of one
    // never drains.
    {"FI_SOCKETS_MAX_BUF_SZ", "4194304"},
    // Seconds after which a process that connects to one that is computing is aborted.
    {"FI_PSM2_CONN_TIMEOUT", "1000000"},
    {"FI_PSM3_CONN_TIMEOUT", "1000000"},
    // Keep the PSM libraries' signal handlers out.
    {"IPATH_NO_BACKTRACE", "1"},
    {"HFI_NO_BACKTRACE", "1"},
    // They would bind a rank that is unbound, and so all its later threads.
    {"HFI_NO_CPUAFFINITY", "1"},
    {"PSM3_NO_CPUAFFINITY", "1"},
    // By default cxi aborts when the adapter's list of receives and unexpected messages is full.
    {"FI_CXI_RX_MATCH_MODE", "hybrid"},
};

// All ranks of a job must have one key, and jobs that share an adapter must not.
void set_keys(std::uint64_t job) {
  // Providers fold the key to fewer bits, so its halves must not cancel out.
  const std::uint64_t mixed = job * 0x9e3779b97f4a7c15U;
  std::string key = text("{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", job >> 32, job >> 16 & 0xffff,
                         job & 0xffff, mixed >> 48, mixed & 0xffffffffffff);
  for (const char* name : {"FI_PSM2_UUID", "FI_PSM3_UUID"}) setenv(name, key.c_str(), 0);
  // opx replaces anything but hex digits by a key that all jobs share.
  std::erase(key, '-');
  setenv("FI_OPX_UUID", key.c_str(), 0);
}

// rxm has one queue of completions, with room for both work queues of so many peers. One that is
// too short may overrun, and one that is too long for the adapter does not open.
int universe_size(int ranks, std::span<const Adapter> adapters) {
  constexpr int completions_per_peer = 256;
  const bool has_hardware = !std::ranges::all_of(adapters, &Adapter::software);
  for (const Adapter& adapter : adapters) {
    if (adapter.kind != AdapterKind::verbs || (adapter.software && has_hardware)) continue;
    ranks = std::min(ranks, adapter.completions / completions_per_peer);
  }
  return ranks;
}

}  // namespace

std::span<const Provider> known_providers() { return {table, std::size(table) - 1}; }

const Provider& provider_named(std::string_view name) {
  return *std::find_if(table, std::end(table) - 1,
                       [&](const Provider& row) { return row.name == name; });
}

void prepare_environment(std::uint64_t job, int ranks, std::span<const Adapter> adapters,
                         bool uses_adapter) {
  for (const auto& [name, value, only_without_adapter] : variables) {
    if (!only_without_adapter || !uses_adapter) setenv(name, value, 0);
  }
  set_keys(job);
  setenv("FI_UNIVERSE_SIZE", std::to_string(universe_size(ranks, adapters)).c_str(), 0);
}

void prepare_environment(Release release) {
  if (release >= opx_has_switch && release < opx_is_mended)
    setenv("FI_OPX_MP_EAGER_DISABLE", "1", 0);
}

}  // namespace weft::ofi
