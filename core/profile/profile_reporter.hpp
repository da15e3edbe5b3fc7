#pragma once

#include "core/base/descriptor.hpp"
#include "core/base/thread.hpp"
#include "core/coll/collectives.hpp"
#include "core/comm/process.hpp"
#include "core/profile/profiler.hpp"
#include "core/watch/hang_monitor.hpp"

namespace weft::profile {

// Whether the settings ask for statistics or a trace.
bool is_wanted();
// Before the job's first exchange. Unless all ranks want them, each reports for itself.
void offer(Modex& modex);

// Where a job's trace goes; empty if none is wanted. A spawned job has a file of its own.
std::string trace_path(const Placement& job);

struct Publication {
  std::vector<std::string> lines;
  bool trace_failed = false;
};
// Writes the trace, if there is a path, and words the statistics, if the settings ask for them.
Publication publish(std::vector<RankProfile> ranks, const std::string& trace_path);

// Brings a rank's profile to whoever publishes it, however the job ends: to weftrun if that watches
// over the job, and otherwise to rank 0, or along with the report of a hang.
class ProfileReporter final : public HangMonitor::Attachments {
 public:
  // Collective over the job.
  ProfileReporter(Process& process, const CallSites& sites);

  Profiler& profiler() { return profiler_; }
  // The thread that answers weftrun, or 0.
  pid_t thread_id() const { return thread_id_; }

  // Collective, after the barrier of MPI_Finalize.
  void gather(Collectives& everyone);
  // The process leaves MPI, in good order or not. Outside weftrun it publishes what `gather` has
  // brought, or else its own part.
  void leave(bool aborts);

  std::vector<std::byte> attachment() const override { return snapshot().encode(); }
  void publish_attachments(const std::vector<std::vector<std::byte>>& all) override;

 private:
  ClockOffset compare_clocks() const;
  RankProfile snapshot() const;
  void answer_launcher();
  void log_publication(std::vector<RankProfile> ranks, const std::string& path);

  Process& process_;
  LauncherMonitor* const monitor_;
  const Team team_;
  const bool is_job_wide_;
  const pid_t process_id_;
  const std::string trace_path_;
  const ClockOffset first_offset_;
  ClockOffset last_offset_;
  Profiler profiler_;
  std::optional<std::vector<RankProfile>> gathered_;
  std::atomic<bool> is_published_ = false;
  Descriptor bell_;
  Thread thread_;
  pid_t thread_id_ = 0;
};

}  // namespace weft::profile
