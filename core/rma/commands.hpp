#pragma once

#include <cstdint>
#include <memory>

#include "core/base/scratch_buffer.hpp"
#include "core/p2p/request/send.hpp"
#include "core/rma/control.hpp"
#include "core/rma/update.hpp"

// What an origin sends to a target. One message is a batch of commands, and has at most one reply.
// A target carries out an origin's batches in the order sent, each to its end, so a reply also
// confirms all earlier ones.
namespace weft::rma {

// Tags on a window's own communicator. Those from `first_reply_tag` on come in pairs: one for a
// reply, and the next for a streamed operand.
inline constexpr int command_tag = 0;
inline constexpr int post_tag = 1;
inline constexpr int complete_tag = 2;
inline constexpr int first_reply_tag = 4;
inline constexpr int no_reply = 0;

// A longer operation is cut into several commands, which bounds both sides' memory.
inline constexpr Count longest_batch = 64 << 10;
inline constexpr std::size_t most_strides = 512;

enum class Verb : std::uint8_t {
  put,
  get,
  update,  // an accumulate
  swap,    // the operand is the new value and then the expected one
  check,   // only finds out whether the strides lie in the window
  lock,    // is alone in its batch, whose reply grants the lock
  insist,  // the origin's shared lock is not to wait for exclusive ones that are only queued
  unlock,
  nudge,   // a neighbour has taken or released the lock
  notice,  // the origin's epoch has ended
};

// The strides follow, and then the operand, filled up to a multiple of 8 bytes.
struct alignas(8) Command {
  bool is_access() const { return verb <= Verb::swap; }
  bool is_atomic() const { return verb == Verb::update || verb == Verb::swap; }
  Count fetched() const { return fetch ? bytes : 0; }

  Count size() const {
    const Count padded = streamed ? 0 : (operand_size + 7) / 8 * 8;
    return Count{sizeof(Command)} + stride_count * Count{sizeof(Stride)} + padded;
  }
  Strides strides() const { return {reinterpret_cast<const Stride*>(this + 1), stride_count}; }
  std::byte* operand() const { return displace(this + 1, stride_count * Count{sizeof(Stride)}); }
  const Command* next() const { return reinterpret_cast<const Command*>(displace(this, size())); }

  Verb verb;
  Update update{};
  bool fetch = false;
  bool streamed = false;  // it is alone in its batch, and the operand is a message of its own
  LockType lock_type = LockType::shared;
  std::uint16_t stride_count = 0;
  std::int32_t bytes = 0;  // of the strides
  std::int32_t operand_size = 0;
};
static_assert(sizeof(Command) == 16);

// The commands follow. The reply has the data that they fetch, and is at least one byte long.
//
// A command that reaches outside the window is refused, and does nothing. If the batch is
// `itemized`, the reply ends with a byte for each command that says so. Otherwise it is empty then.
struct alignas(8) BatchHeader {
  const Command* first() const { return reinterpret_cast<const Command*>(this + 1); }
  Count reply_size() const { return std::max<Count>(fetched + (itemized ? commands : 0), 1); }

  std::int32_t reply_tag = no_reply;
  std::int32_t fetched = 0;
  std::int16_t commands = 0;
  bool itemized = false;
  bool offered = false;
  Tickets::Ticket ticket = 0;  // of an offer
};
static_assert(sizeof(BatchHeader) == 16);

// Carries out an access to this process's memory. `old` is for what it fetches.
void carry_out(const Command& command, const std::byte* operand, Strides target, std::byte* old,
               BlockAllocator& blocks);

// A message with bytes of its own, which leaves even if nobody waits for it.
class OwnedMessage final : private Send {
 public:
  struct Release {
    void operator()(OwnedMessage* message) const;
  };
  using Ptr = std::unique_ptr<OwnedMessage, Release>;

  static Ptr make(BlockAllocator& blocks, Count room);

  std::byte* bytes() const { return bytes_.data(); }
  // Once. It never waits.
  void send(const Team& team, int rank, int tag, Count size);

 private:
  ScratchBuffer bytes_;
};

// Never waits, and keeps no reference to the data.
void send_copy(const Team& team, int rank, int tag, const Data& data);

}  // namespace weft::rma
