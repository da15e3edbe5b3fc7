#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>

#include "core/base/error.hpp"
#include "core/base/list.hpp"
#include "core/runtime/peer.hpp"
#include "datatypes/count.hpp"

// The ways to another process's memory that need no call by that process's program.
namespace weft {

class OperationContext;

// A process of this job on this host, which may be the caller's own.
class Neighbour {
 public:
  // Memory that all neighbours can map, zeroed at first, whose use this one decides. Empty if it
  // cannot be mapped.
  virtual std::span<std::byte> shared_area() = 0;

  // The kernel's copies, for which the neighbour must have sent some message. The first function
  // comes before each of the others. These take at most IOV_MAX runs on each side, and return
  // how many bytes they copied.
  virtual bool allows_copies() = 0;
  virtual Count read(std::span<const iovec> here, std::span<const iovec> there) = 0;
  virtual Count write(std::span<const iovec> here, std::span<const iovec> there) = 0;

 protected:
  ~Neighbour() = default;
};

// What a peer needs to reach registered memory.
struct MemoryKey {
  std::uint64_t key = 0;
  std::uint64_t first = 0;  // what the fabric calls its first byte
};

// Keeps memory registered with a fabric.
class Registration {
 public:
  virtual ~Registration() = default;
  virtual MemoryKey key() const = 0;
};

struct RmaLimits {
  Count largest = 0;
  Count copied = 0;  // a write up to this size leaves its buffer free at once
  // The target's provider carries out each operation when it is polled, as it would take a message.
  bool in_software = false;
  bool registers_buffers = false;  // the origin's must be registered too
};

// One write or read of a fabric's RMA.
struct RmaOperation {
  PeerId peer;
  MemoryKey memory;
  Count offset;  // within the registered memory
  std::span<std::byte> buffer;
  const Registration* registration;  // of the buffer, if that is needed
};

// An operation that a window has given to the fabric. No count of messages shows it.
class RmaTransfer {
 public:
  RmaTransfer(PeerId to, Count length) : peer(to), bytes(length) {}
  // Takes it off the fabric's list, which may be before the fabric lets go of it.
  virtual void end(const Error* cause) = 0;

  const PeerId peer;
  const Count bytes;
  SelfUnlinkingHook fabric_hook;

 protected:
  ~RmaTransfer() = default;
};

// The RMA of a tagged transport, whose `poll` finishes the operations.
class FabricMemory {
 public:
  enum class Use : bool { buffer, window };

  virtual const RmaLimits& limits() const = 0;
  // Null if the fabric refuses.
  virtual std::unique_ptr<Registration> register_memory(std::span<std::byte> memory, Use use) = 0;

  // A write finishes once its bytes are in the target's memory. Operations keep no order. One that
  // returns false found no room, and one that throws has not begun.
  virtual bool write(const RmaOperation& operation, OperationContext& context) = 0;
  virtual bool read(const RmaOperation& operation, OperationContext& context) = 0;

  List<RmaTransfer, SelfUnlinkingHook, &RmaTransfer::fabric_hook> under_way;  // of all windows

 protected:
  ~FabricMemory() = default;
};

}  // namespace weft
