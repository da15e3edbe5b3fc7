#include "transports/ofi/providers.hpp"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstdlib>
#include <memory>

#include "datatypes/text.hpp"

namespace weft::ofi {
namespace {

// rxm gives each unexpected message a whole buffer of this size.
constexpr Count rxm_buffer = 16384;

constexpr Provider table[] = {
    {.name = "psm2",
     .adapter = Adapter::omni_path,
     .connects_to_receive = true,
     .prompt = 16000,
     .unexpected = 256},
    {.name = "opx", .adapter = Adapter::omni_path},
    {.name = "cxi", .adapter = Adapter::slingshot},
    {.name = "efa", .adapter = Adapter::efa, .unexpected = 256},
    {.name = "verbs;ofi_rxm", .adapter = Adapter::verbs, .prompt = rxm_buffer, .unexpected = 256},
    {.name = "tcp;ofi_rxm",
     .over_ip = true,
     .wakes = true,
     .prompt = rxm_buffer,
     .unexpected = 256},
    {.name = "tcp", .over_ip = true, .wakes = true, .prompt = 16384, .unexpected = 256},
    {.name = "psm3", .connects_to_receive = true, .prompt = 8000, .unexpected = 256},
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

// By the kernel's driver. Any other RDMA device that has one is taken to offer verbs.
constexpr std::pair<std::string_view, Adapter> drivers[] = {
    {"hfi1", Adapter::omni_path},
    {"efa", Adapter::efa},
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
};

// All ranks of a job must have one key, and jobs that share an adapter must not.
constexpr const char* key_variables[] = {"FI_PSM2_UUID", "FI_PSM3_UUID", "FI_OPX_UUID"};

std::vector<std::string> entries_of(const std::string& folder) {
  std::vector<std::string> paths;
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    if (entry->d_name[0] != '.') paths.push_back(folder + "/" + entry->d_name);
  }
  return paths;
}

// Empty for a device that is only software, such as rxe or siw.
std::string driver_of(const std::string& device) {
  std::array<char, PATH_MAX> target{};
  if (readlink((device + "/device/driver").c_str(), target.data(), target.size() - 1) < 0)
    return {};
  const std::string_view path = target.data();
  return std::string(path.substr(path.rfind('/') + 1));
}

}  // namespace

std::span<const Provider> known_providers() { return {table, std::size(table) - 1}; }

const Provider& provider_named(std::string_view name) {
  return *std::find_if(table, std::end(table) - 1,
                       [&](const Provider& row) { return row.name == name; });
}

std::vector<Adapter> find_adapters(const std::string& classes) {
  std::vector<Adapter> found;
  if (!entries_of(classes + "/cxi").empty()) found.push_back(Adapter::slingshot);
  for (const std::string& device : entries_of(classes + "/infiniband")) {
    const std::string driver = driver_of(device);
    if (driver.empty()) continue;
    const auto* row =
        std::ranges::find_if(drivers, [&](auto each) { return each.first == driver; });
    found.push_back(row == std::end(drivers) ? Adapter::verbs : row->second);
  }
  return found;
}

void prepare_environment(std::uint64_t job, bool has_adapter) {
  for (const auto& [name, value, only_without_adapter] : variables) {
    if (!only_without_adapter || !has_adapter) setenv(name, value, 0);
  }
  // Providers fold the key to fewer bits, so its halves must not cancel out.
  const std::uint64_t mixed = job * 0x9e3779b97f4a7c15U;
  const std::string key = text("{:08x}-{:04x}-{:04x}-{:04x}-{:012x}", job >> 32, job >> 16 & 0xffff,
                               job & 0xffff, mixed >> 48, mixed & 0xffffffffffff);
  for (const char* name : key_variables) setenv(name, key.c_str(), 0);
}

}  // namespace weft::ofi
