#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/runtime/launchers/launcher.hpp"
#include "core/runtime/launchers/launcher_monitor.hpp"
#include "core/runtime/launchers/stack_frame.hpp"
#include "core/runtime/launchers/weftrun_protocol.hpp"
#include "core/watch/flat_detector.hpp"
#include "core/watch/hang_report.hpp"
#include "transports/net/poller.hpp"

namespace weft::weftrun {

// weftrun's end of the protocol: admits each rank's MPI process and exchanges the records. A rank
// that is a script may run several MPI programs in turn, and each round of them is a job.
class RankServer {
 public:
  struct Abort {
    int status;
    std::string reason;
  };

  // What is known of one rank from its MPI processes.
  struct Seat {
    Placement placement;
    pid_t process = 0;  // the one connected now
    bool connected = false;
    int rounds = 0;         // how many have joined
    bool active = false;    // between Init and Finalize
    bool deserted = false;  // one has left while active
    std::optional<Abort> abort;
    std::optional<Usage> usage;
    Descriptor profile_bell;
    bool owes_profile = false;
    std::vector<std::byte> profile;  // the latest
    std::optional<HangReport> wait;  // its answer to `request_reports`
    std::vector<StackFrame> backtrace;
  };

  // `job` holds what all ranks have in common.
  RankServer(const Placement& job, const std::vector<int>& appnums);

  Ticket ticket(int rank) const { return {listener_.address(), secret_, rank}; }
  const Seat& seat(int rank) const { return seats_[rank]; }
  int size() const { return static_cast<int>(seats_.size()); }
  // The most rounds that any rank has joined.
  int rounds() const { return rounds_; }

  // Whether the rank's job has started, and outlives its ranks.
  bool tolerates_death_of(int rank) const { return seats_[rank].rounds == tolerant_round_; }
  // Whether some job that a rank has spawned is still running.
  bool has_offspring() const { return !offspring_.empty(); }

  // Whether the rank waits for the others to start MPI too.
  bool is_starting(int rank) const { return records_.contains(rank); }
  // Asks each connected rank for its hang report. Only one that is blocked answers.
  void request_reports() const;
  // Asks each rank that keeps a profile and is still in MPI for it.
  void request_profiles();
  bool awaits_profiles() const;
  // The report of a deadlock that the ranks have found since the last call.
  std::optional<HangReport> take_deadlock() { return std::exchange(deadlock_, std::nullopt); }
  // Whether, since the last call, the ranks that have not exited have been found in a deadlock.
  bool take_deadlock_of_rest() { return std::exchange(rest_deadlocked_, false); }

  // Readable when `serve` has work.
  int descriptor() const { return poller_.descriptor(); }
  // Handles all that has arrived. Returns the ranks that have just aborted or deserted, in order.
  std::vector<int> serve();

 private:
  struct Caller {
    LocalSocket socket;
    int rank = -1;  // until it has shown a ticket
    std::string record;
  };

  // False if the connection is to be closed.
  bool handle(Caller& caller, Message& message);
  bool admit(Caller& caller, const Message& hello);
  void hang_up(int descriptor);
  void publish_records();
  void signal(PeerId rank, std::span<const std::byte> words) const;

  LocalListener listener_;
  Secret secret_ = random_value<Secret>();
  net::Poller poller_;
  std::map<int, Caller> callers_;        // by descriptor
  std::map<int, Descriptor> offspring_;  // the pipes that they hold open
  std::vector<Seat> seats_;
  std::map<int, std::string> records_;  // the complete ones of this round, by rank
  std::vector<int> failed_;
  int rounds_ = 0;
  int tolerant_round_ = -1;
  std::optional<HangReport> deadlock_;
  FlatRoot root_;
  bool rest_deadlocked_ = false;
};

}  // namespace weft::weftrun
