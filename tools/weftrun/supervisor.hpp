#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "tools/weftrun/rank_server.hpp"
#include "transports/net/poller.hpp"

namespace weft::weftrun {

using net::Clock, net::never;

// How a job ended.
struct JobResult {
  int status = 0;
  std::string line;  // empty if all went well
  bool interrupted = false;
  std::vector<std::string> details{};  // follow the line
  bool failed_before_init = false;
  std::optional<int> rank{};  // the one that `line` is about
};

// Watches the started ranks, decides when the job is over, and says why.
class Supervisor {
 public:
  // `children` holds each rank's process. `failure_ends_job` is for ranks that never call MPI_Init.
  Supervisor(RankServer& server, std::vector<pid_t> children, bool failure_ends_job);

  // Returns when every process has ended, or those that are left should be killed. A timeout
  // of zero is none.
  JobResult run(std::chrono::seconds timeout);
  // After that, by rank. Empty for a rank that had to be killed.
  const std::vector<std::optional<int>>& wait_statuses() const { return wait_status_; }

 private:
  void handle_signals();
  void interrupt(int signal, bool pass_on);
  // Before the ranks are ended.
  void collect_profiles();
  void await_reports(Clock::duration patience);
  void report_deadlock(std::vector<std::string> details);
  void time_out(std::chrono::seconds timeout);
  // The ranks that have just ended, in order.
  std::vector<int> reap();
  void judge_connection(int rank);
  void judge_exit(int rank);
  bool is_tolerated(int rank) const;
  void note_death(int rank);
  bool left_before_init(int rank) const;
  void blame(int rank, Clock::duration delay);
  void end_within(Clock::duration delay);
  JobResult explain(int rank) const;

  RankServer& server_;
  std::vector<pid_t> children_;
  std::map<pid_t, int> running_;                 // ranks by process
  std::vector<std::optional<int>> wait_status_;  // by rank
  bool failure_ends_job_;
  Descriptor signals_;
  net::Poller poller_;
  bool any_process_ = true;
  Clock::time_point deadline_ = never;
  int interruption_ = 0;           // the signal that ends the job
  std::optional<JobResult> hang_;  // why weftrun itself ends the job
  std::optional<int> culprit_;     // the rank that ends the job
  std::optional<int> first_unsuccessful_;
  std::vector<int> dead_;               // the ranks that the job has outlived, in order
  std::optional<int> earliest_leaver_;  // of the ranks that have ended, the one with fewest rounds
};

}  // namespace weft::weftrun
