#pragma once

#include <sys/types.h>
#include <sys/uio.h>

#include <chrono>
#include <cstdint>
#include <string_view>

#include "core/transport/transport.hpp"

namespace weft::shm {

// What another process needs to reach this one's memory, and to know that it has.
struct ProcessCard {
  // The process number is 0 if this process takes no part in direct copies.
  static ProcessCard of_this_process();

  pid_t pid = 0;
  dev_t namespace_device = 0;
  ino_t namespace_inode = 0;
  std::uint64_t token = 0;
  PeerAddress token_address = 0;
};

// Under Yama's ptrace_scope=1 only an ancestor may reach a process's memory. This admits the
// launcher's other descendants too, and nobody else.
void admit_job_of(pid_t launcher);

// Copies with process_vm_readv and process_vm_writev.
class ProcessMemory {
 public:
  // The peer's card is first read when a packet has come from it.
  ProcessMemory(const ProcessCard& own, const ProcessCard& theirs, PeerId peer)
      : own_(own), theirs_(theirs), peer_(peer) {}

  // Comes before each copy.
  bool is_open();
  bool read(std::byte* to, PeerAddress from, Count size);
  bool write(PeerAddress to, const std::byte* from, Count size);
  // These return how many bytes they copied.
  Count read(std::span<const iovec> here, std::span<const iovec> there) const;
  Count write(std::span<const iovec> here, std::span<const iovec> there) const;

 private:
  enum class State : std::uint8_t { untried, open, closed };

  // Empty if there is none.
  std::string_view obstacle();

  const ProcessCard& own_;
  const ProcessCard& theirs_;
  PeerId peer_;
  State state_ = State::untried;
  std::chrono::steady_clock::time_point proved_at_;
};

}  // namespace weft::shm
