#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "core/runtime/peer_list.hpp"
#include "datatypes/counted.hpp"

namespace weft {

struct Endpoint;
class Engine;
class Error;
class Matcher;

// Names a context to the process that opened it. From the low end: 3 bits for a lane, 18 for a
// slot, and 11 for the slot's generation, which tells a stray message for an earlier context in
// the slot from one for the present context.
using ContextId = std::uint32_t;
inline constexpr int lane_bits = 3;
inline constexpr int slot_bits = 18;
inline constexpr int max_contexts = 1 << slot_bits;

// The kinds of traffic of one communicator, which never match each other.
enum class Lane : std::uint8_t {
  user,
  collective,
  local_collective,  // within one side of an intercommunicator
  auxiliary,         // constructors that only some members call
  partition_pairing,
  partition_data,
};
inline constexpr unsigned lane_count = static_cast<unsigned>(Lane::partition_data) + 1;
static_assert(lane_count <= 1 << lane_bits);

inline Lane lane_of(ContextId address) { return static_cast<Lane>(address % (1 << lane_bits)); }
inline bool is_collective(Lane lane) {
  return lane == Lane::collective || lane == Lane::local_collective;
}

// Where one communicator's messages meet its receives in this process. Messages can be sent to
// it as soon as it is open, and those left in it when it goes are dropped.
class Context : public Counted {
 public:
  // Null if `max_contexts` are open.
  static Ref<Context> open(Engine& engine);
  ~Context() override;

  Engine& engine() const { return engine_; }
  ContextId id() const { return id_; }
  Matcher& matcher(Lane lane) const;

  // Says who takes part, so that their loss is noticed; only the first call counts. Messages come
  // from `remote`, which on an intracommunicator is `local`.
  void set_members(const Ref<const PeerList>& local, const Ref<const PeerList>& remote);
  // The processes that the ranks of a lane name; null before `set_members`.
  const PeerList* partners(Lane lane) const {
    return (lane == Lane::local_collective ? local_ : remote_).get();
  }
  // Leaves only the user's lane, on which each receive takes the next message whatever its tag. The
  // other lanes fail with `refusal`.
  void make_bare(const Error& refusal);
  bool bare() const { return bare_; }
  // Drops the user's messages that no receive has taken, and those that come later.
  void refuse_unreceived() const;

  // A member's death ends every collective, because survivors may be waiting for each other.
  void note_loss(const Endpoint& endpoint);
  // It needs no lock.
  bool has_closure() const { return closed_.load(std::memory_order_relaxed); }
  // Why nothing can use this lane any more, or null.
  const Error* closure(Lane lane) const;
  // Why a receive from `source`, a rank or the wildcard, would wait in vain, or null. Only a lane
  // whose matcher is `troubled` can have a reason.
  const Error* obstacle(Lane lane, int source) const;

 private:
  explicit Context(Engine& engine);
  void close(const Error& cause);
  void fail_doomed_receives();
  static void drop_messages(Matcher& lane);

  Engine& engine_;
  std::unique_ptr<Matcher[]> matchers_;
  ContextId id_;
  bool bare_ = false;
  Ref<const PeerList> local_;
  Ref<const PeerList> remote_;
  std::unique_ptr<Error> closure_;
  std::atomic<bool> closed_ = false;
  std::unique_ptr<Error> dead_source_;  // the first of `remote_` to die
};

}  // namespace weft
