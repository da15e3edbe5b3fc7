#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "core/p2p/match/team.hpp"
#include "core/p2p/protocol/engine_config.hpp"
#include "core/p2p/request/request.hpp"
#include "core/profile/poll_gaps.hpp"
#include "core/profile/trace_log.hpp"

namespace weft::profile {

// The communicator, window or file of a call.
struct Owner {
  const PeerList* group = nullptr;
  const PeerList* remote_group = nullptr;
  std::string_view name{};
};

// A message as its sender knows it.
struct Outgoing {
  PeerId peer;
  ContextId context;
  int tag;
  Count bytes;
};

// A receive or probe, as far as that is known before its status.
struct Incoming {
  Ref<const PeerList> peers;
  ContextId context;
  int source;
  int tag;
};

// What a request stands for. One with neither message is collective if the call that made it is.
struct Operation {
  std::optional<Outgoing> out{};
  std::optional<Incoming> in{};
  bool persistent = false;
};

// One collective operation.
struct Collective {
  GroupKey group = 0;
  int members = 0;  // none if there is no such operation
  std::int64_t number = 0;
  Nanos entered = 0;
};
// How much is known about the rank that a call waits for.
enum class Evidence : std::uint8_t { none, expected, ended, ended_last };
enum class Poll : std::uint8_t { none, vain, successful };

// A thread's innermost call. A callback's call has the outer one kept by its caller.
struct Call {
  bool is_open = false;
  SiteId site = CallSites::unknown;
  std::uint32_t name = 0;
  Nanos start = 0;
  Nanos nested = 0;  // in the calls of callbacks
  Nanos waiting = 0;
  Poll poll = Poll::none;
  Evidence evidence = Evidence::none;
  int peer = -1;
  Collective collective{};
  bool awaited_send = false;
};

struct RequestState {
  Operation operation;
  Collective collective;
  SiteId site = CallSites::unknown;
  Nanos start = 0;
  bool active = false;
};

// Measures one rank's calls. All but `end_call`, `times` and `snapshot` need the engine lock. It
// also has a lock of its own, so that a rank that is stuck in the engine can still be read.
class Profiler final : public WaitListener {
 public:
  Profiler(const CallSites& sites, const Team& job, std::size_t trace_capacity);

  // The first returns what the second takes.
  Call begin_call(SiteId site, Owner owner);
  void end_call(const Call& outer);
  // MPI_Pcontrol.
  void set_recording(bool on);

  // These describe the calling thread's call.

  void expect(const Outgoing& message);
  void expect(const Incoming& receive);
  void sent(const Outgoing& message);
  void received(const Incoming& receive, const Status& status);
  void probed(const Incoming& probe, const Status& status);
  void polled(bool successful);
  void waited(Clock::duration idle, const Request* awaited) override;

  // `Request::finished_index` is for an operation that is over already.
  void add_request(Index request, Operation operation);
  void start_request(Index request);
  // The call waits or polls for this one, among others.
  void await_request(Index request);
  void complete_request(Index request, const Status& status);
  void free_request(Index request);

  // The time measured so far, and how much of it was waiting.
  std::pair<Nanos, Nanos> times() const;
  // Calls that are open count as waiting until now.
  RankProfile snapshot() const;

 private:
  // Past these, waiting is still counted, but not laid at a rank's door.
  static constexpr std::size_t most_groups = 4096;
  static constexpr std::size_t most_arrivals = 8192;
  static constexpr std::size_t most_waits = 65536;
  // Of two caches, and the least that a trace keeps.
  static constexpr std::size_t most_known_lists = 64;
  static constexpr std::size_t most_displaced = 4096;
  static constexpr std::size_t fewest_pairs = 16;

  struct ThreadState {
    std::uint16_t number = 0;
    Call call{};
    Index awaited = Request::finished_index;
    Nanos first_start = 0;  // these two without pauses
    Nanos last_end = 0;
    std::optional<Nanos> vain_poll_end{};  // if the last call was one
    PollGaps gaps{};
    TraceEvent* polls = nullptr;
  };
  struct SiteState {
    SiteTotals totals{};
    std::optional<bool> is_collective{};
    Nanos polling = 0;  // for something that has not come yet
  };

  Nanos now() const;
  Nanos without_pauses(Nanos time) const { return paused_at_.value_or(time) - paused_; }
  ThreadState& this_thread();
  SiteState& state_of(SiteId site);
  GroupKey key_of(const PeerList& group);
  Collective enter_collective(Owner owner, Nanos time);
  void note_peer(Call& call, PeerId peer, Evidence evidence) const;
  void note_expected(Call& call, const Incoming& receive) const;
  void note_send(const ThreadState& thread, const Outgoing& message);
  void note_receive(const ThreadState& thread, const Incoming& receive, const Status& status,
                    Nanos posted);
  void note_message(TraceEvent message);
  void activate(ThreadState& thread, RequestState& request);
  void complete(ThreadState& thread, Index request, RequestState& state, const Status& status);
  void account(ThreadState& thread, Nanos end);
  void add_arrival(const Call& call, Nanos left, Nanos waiting);
  void add_open_calls(RankProfile& profile) const;

  const CallSites& sites_;
  const Ref<const PeerList> job_;
  const int rank_;
  const Clock::time_point origin_ = Clock::now();
  const std::size_t most_pairs_;
  // A signal handler may call MPI.
  mutable std::recursive_mutex mutex_;

  std::optional<Nanos> paused_at_;
  Nanos paused_ = 0;
  std::map<std::thread::id, ThreadState> threads_;
  std::vector<SiteState> site_states_;
  tsl::robin_map<Index, RequestState> requests_;
  // One thread may get a request's number before another has told of its end. By number and start.
  std::map<std::pair<Index, Nanos>, RequestState> displaced_;
  std::map<std::pair<SiteId, int>, Nanos> waits_;
  std::map<std::pair<SiteId, GroupKey>, Arrivals> arrivals_;
  std::map<GroupKey, std::int64_t> entered_;
  std::map<const PeerList*, std::pair<Ref<const PeerList>, GroupKey>> keys_;
  std::map<PeerId, SentTotals> sent_;
  RankProfile::SizeHistogram sizes_{};
  TraceLog trace_;
};

}  // namespace weft::profile
