#pragma once

#include <map>
#include <optional>
#include <set>

#include "core/p2p/match/team.hpp"
#include "core/p2p/request/request.hpp"
#include "core/p2p/request/transfer.hpp"

namespace weft {

// The room that a program has attached for buffered sends. Its size limits the bytes that may be
// under way; the copies themselves are on the heap, where they cannot fragment it.
class SendBuffer : public Counted {
 public:
  // With no size, the buffer is an automatic one and has no limit.
  SendBuffer(void* address, std::optional<Count> size) : address_(address), size_(size) {}

  void* address() const { return address_; }
  Count size() const { return size_.value_or(0); }

  // Never waits. Throws if there is no room.
  void send(const Team& team, const Transfer& transfer);

  // A request that is done once the messages that are in the buffer now have left it.
  std::unique_ptr<Request> flush();

 private:
  class Message;
  class Flush;

  bool has_room(Count bytes) const { return !size_ || bytes <= *size_ - used_; }
  void vacate(std::uint64_t serial, Count bytes);

  void* address_;
  std::optional<Count> size_;
  Count used_ = 0;
  std::uint64_t next_serial_ = 0;
  std::set<std::uint64_t> under_way_;
  std::multimap<std::uint64_t, Flush*> flushes_;  // by the first message that they do not wait for
};

}  // namespace weft
