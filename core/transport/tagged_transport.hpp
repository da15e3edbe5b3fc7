#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "core/runtime/peer.hpp"
#include "datatypes/count.hpp"

namespace weft {

class FabricMemory;

// What travels with a tagged message. Receives match on `tag`; `data` is only reported.
struct Label {
  std::uint64_t tag = 0;
  std::uint64_t data = 0;
};

// Takes the tags that equal `tag` outside the bits of `ignored`.
struct TagPattern {
  std::uint64_t tag = 0;
  std::uint64_t ignored = 0;
};

struct Outcome {
  enum class Kind : std::uint8_t { done, truncated, cancelled, failed };

  Kind kind = Kind::done;
  Count bytes = 0;  // of a message that was received whole, or claimed
  Label label;
  const char* cause = "";
};

// The transport's own part of an operation.
struct Workspace {
  std::array<void*, 8> words;
};

// Stands for one operation, and must not move or go before `finish`, which only `poll` calls.
class OperationContext : public Workspace {
 public:
  virtual void finish(const Outcome& outcome) = 0;

 protected:
  ~OperationContext() = default;
};

struct TaggedLimits {
  int tag_bits = 0;  // 48 or more; below `wide_tag_bits` a label has 64 bits of data, not 32
  Count largest = 0;
  Count prompt = 0;  // a message up to this size leaves without waiting for its receive
  int sends = 0;     // how many operations of each kind may be unfinished
  int receives = 0;
  // If not 0, unexpected messages are costly, and a peer should leave no more than this many.
  int unexpected = 0;
  // A receive finds a waiting message only some polls later, so a claim could take it first.
  bool matches_lazily = false;
  // Posting a first receive from a peer blocks until that peer answers, so it must not have exited.
  bool connects_to_receive = false;
  // A message from the first of these lengths to the second cannot be fetched after a claim.
  std::pair<Count, Count> unclaimable{0, -1};

  static constexpr int wide_tag_bits = 58;
};

// What a caller that goes to sleep is waiting for.
enum class Urgency : std::uint8_t {
  arrivals,  // only the end of an operation
  claims,    // also a message that no receive takes
  retries,   // also room for an operation that was refused
  bulk,      // also a large message, which may move only while the transport is polled
};

// The peers from which nothing has come since the last check.
struct SilentPeers {
  // Checks come so many times in the engine's `peer_timeout`, while the transport is polled.
  static constexpr int checks_in_timeout = 10;

  std::vector<PeerId> awaited{};   // an operation names them
  std::vector<PeerId> possible{};  // they could end a wildcard receive or a probe
  // All that time the transport was polled often, and nothing would have held up a ping.
  bool idle = false;
};

struct PeerFailure {
  PeerId peer;
  bool has_exited;  // perhaps in good order
  std::string cause;
};

// A transport that matches messages with receives itself, in the order in which each peer sent
// them and in which the receives were posted. An operation that returns false found no room.
class TaggedTransport {
 public:
  virtual ~TaggedTransport() = default;

  virtual std::string_view name() const = 0;
  virtual std::string_view provider() const = 0;
  virtual std::string adapter() const { return {}; }
  virtual const TaggedLimits& limits() const = 0;
  // Whether this is the path to `peer`. The peer gives the same answer about this process.
  virtual bool carries(PeerId peer) const = 0;
  // Null if it has no RMA.
  virtual FabricMemory* fabric_memory() { return nullptr; }

  virtual bool send(PeerId to, Label label, std::span<const std::byte> bytes,
                    OperationContext& operation) = 0;
  // `room` is not empty. Without `from`, no receive that names a peer may take the same tags.
  virtual bool post(std::optional<PeerId> from, TagPattern pattern, std::span<std::byte> room,
                    OperationContext& operation) = 0;
  // The receive's outcome says whether this worked.
  virtual void cancel(OperationContext& operation) = 0;

  // Takes the oldest unexpected message that fits out of matching, if there is one. Its bytes stay
  // behind until the same context fetches them, with room for exactly all of them.
  virtual std::optional<Outcome> claim(TagPattern pattern, OperationContext& operation) = 0;
  virtual bool fetch(Label label, std::span<std::byte> room, OperationContext& operation) = 0;
  // For a message of a few bytes, which needs nothing more from its sender.
  virtual Outcome fetch_now(Label label, std::span<std::byte> room,
                            OperationContext& operation) = 0;

  // Finishes operations, and returns whether there were any. `finish` may call any function here.
  virtual bool poll() = 0;
  // Returns the silent peers that have turned out to be more than busy. It never waits.
  virtual std::vector<PeerFailure> check_peers(SilentPeers silent) = 0;

  // After `prepare_sleep`, the descriptor becomes readable when it is time to poll again.
  virtual int sleep_descriptor() const = 0;
  // `has_core` says that no other thread of the job needs the sleeper's core.
  virtual void prepare_sleep(Urgency urgency, bool has_core) = 0;
  // As Pollable's function of this name.
  virtual void before_exit() {}
};

}  // namespace weft
