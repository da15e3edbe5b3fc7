#include "transports/shm/process_memory.hpp"

#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#include <algorithm>

#include "core/base/log.hpp"
#include "core/base/settings.hpp"
#include "core/base/words.hpp"
#include "core/runtime/secret.hpp"

namespace weft::shm {
namespace {

// A dead peer's process number may be given to a stranger, though not this soon.
constexpr std::chrono::milliseconds proof_lasts{100};

bool takes_part() {
  const std::string& wish = settings().direct_copy;
  // Valgrind would not see what another process writes.
  if (environment("LD_PRELOAD").find("/vgpreload_") != std::string_view::npos) return false;
  // A system call filter may kill a process for the mere attempt.
  return wish == "always" || (wish == "auto" && prctl(PR_GET_SECCOMP) != SECCOMP_MODE_FILTER);
}

iovec range(PeerAddress start, Count size) {
  return {reinterpret_cast<void*>(start),  // NOLINT(performance-no-int-to-ptr)
          static_cast<std::size_t>(size)};
}

}  // namespace

ProcessCard ProcessCard::of_this_process() {
  struct stat space {};
  if (!takes_part() || stat("/proc/self/ns/pid", &space) != 0) return {};
  static const auto token = random_value<std::uint64_t>();
  return {getpid(), space.st_dev, space.st_ino, token, address_for_peer(&token)};
}

// Without Yama the call fails, and nothing is needed.
void admit_job_of(pid_t launcher) {
  if (launcher > 0 && takes_part())
    prctl(PR_SET_PTRACER, static_cast<unsigned long>(launcher), 0UL, 0UL, 0UL);
}

std::string_view ProcessMemory::obstacle() {
  if (theirs_.pid == 0) return "it takes no part in such copies";
  if (theirs_.namespace_device != own_.namespace_device ||
      theirs_.namespace_inode != own_.namespace_inode) {
    return "it is in another PID namespace";
  }
  std::uint64_t token = 0;
  if (!read(reinterpret_cast<std::byte*>(&token), theirs_.token_address, sizeof token)) {
    return "the kernel refuses process_vm_readv";
  }
  return token == theirs_.token ? "" : "its process number names another process";
}

bool ProcessMemory::is_open() {
  if (state_ == State::closed) return false;
  const auto now = std::chrono::steady_clock::now();
  if (state_ == State::open && now - proved_at_ < proof_lasts) return true;
  const std::string_view cause = obstacle();
  if (!cause.empty() && settings().verbose) {
    log("does not copy directly from or to rank {}: {}", peer_, cause);
  }
  state_ = cause.empty() ? State::open : State::closed;
  proved_at_ = now;
  return cause.empty();
}

bool ProcessMemory::read(std::byte* to, PeerAddress from, Count size) {
  const iovec here = range(address_for_peer(to), size);
  const iovec there = range(from, size);
  return read({&here, 1}, {&there, 1}) == size;
}

bool ProcessMemory::write(PeerAddress to, const std::byte* from, Count size) {
  const iovec here = range(address_for_peer(from), size);
  const iovec there = range(to, size);
  return write({&here, 1}, {&there, 1}) == size;
}

Count ProcessMemory::read(std::span<const iovec> here, std::span<const iovec> there) const {
  return std::max<Count>(
      process_vm_readv(theirs_.pid, here.data(), here.size(), there.data(), there.size(), 0), 0);
}

Count ProcessMemory::write(std::span<const iovec> here, std::span<const iovec> there) const {
  return std::max<Count>(
      process_vm_writev(theirs_.pid, here.data(), here.size(), there.data(), there.size(), 0), 0);
}

}  // namespace weft::shm
