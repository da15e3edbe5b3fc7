#include "core/profile/profile_reporter.hpp"

#include <sys/eventfd.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <future>
#include <ranges>

#include "core/base/log.hpp"
#include "core/base/settings.hpp"
#include "core/p2p/request/probe.hpp"
#include "core/profile/clock_offset.hpp"
#include "core/profile/stats_writer.hpp"
#include "core/profile/trace_writer.hpp"
#include "core/runtime/launchers/launcher_monitor.hpp"
#include "core/runtime/modex.hpp"

namespace weft::profile {
namespace {

// On the lane of the hang reports, which have tag 0.
constexpr int clock_tag = 1;
constexpr int profile_tag = 2;
constexpr std::string_view offer_key = "profile";

bool is_wanted_by_all(Job& job) {
  return std::ranges::all_of(std::views::iota(0, job.placement().size), [&](int rank) {
    return job.modex().get(static_cast<PeerId>(rank), Space::runtime, offer_key).has_value();
  });
}

std::size_t trace_capacity(int job_size) {
  if (settings().trace.empty()) return 0;
  return static_cast<std::size_t>(std::max<std::int64_t>(settings().trace_events / job_size, 1));
}

}  // namespace

bool is_wanted() { return settings().stats || !settings().trace.empty(); }

void offer(Modex& modex) {
  if (is_wanted()) modex.put(Space::runtime, offer_key, {});
}

std::string trace_path(const Placement& job) {
  if (settings().trace.empty()) return {};
  // The program may change its folder.
  const std::string path = std::filesystem::absolute(settings().trace);
  return job.parent_port.front() == '\0' ? path : text("{}.spawned-{:x}", path, job.job);
}

Publication publish(std::vector<RankProfile> ranks, const std::string& trace_path) {
  if (ranks.empty()) return {};
  const JobProfile job(std::move(ranks));
  const Stats stats = write_stats(job);
  Publication publication;
  const auto add = [&](const std::vector<std::string>& lines) {
    publication.lines.insert(publication.lines.end(), lines.begin(), lines.end());
  };
  if (settings().stats) {
    add(stats.table);
    add(stats.sentences);
  }
  try {
    if (!trace_path.empty()) add(write_trace(job, stats.sentences, trace_path));
  } catch (const Error& error) {
    add({error.what()});
    publication.trace_failed = true;
  }
  return publication;
}

ProfileReporter::ProfileReporter(Process& process, const CallSites& sites)
    : process_(process),
      monitor_(process.job.launcher().monitor()),
      team_(process.job_team.on_lane(Lane::partition_data)),
      is_job_wide_(is_wanted_by_all(process.job)),
      process_id_(getpid()),
      trace_path_(trace_path(process.job.placement())),
      first_offset_(compare_clocks()),
      profiler_(sites, team_, trace_capacity(team_.size())) {
  if (monitor_ != nullptr) {
    answer_launcher();
  } else if (team_.rank() == 0 && !trace_path_.empty()) {
    check_trace_file(trace_path_);
  }
}

ClockOffset ProfileReporter::compare_clocks() const {
  if (process_.job.on_one_host() || !is_job_wide_) return {};
  return measure_clock_offset(team_, clock_tag, process_.job.hosts());
}

RankProfile ProfileReporter::snapshot() const {
  RankProfile profile = profiler_.snapshot();
  profile.header.first_offset = first_offset_;
  profile.header.last_offset = last_offset_;
  return profile;
}

// When a job is cut short, the ranks that matter most are those that compute, and make no call.
void ProfileReporter::answer_launcher() {
  bell_ = Descriptor(eventfd(0, EFD_CLOEXEC), "make an eventfd");
  const auto id = std::make_shared<std::promise<pid_t>>();
  std::future<pid_t> started = id->get_future();
  thread_.start("weft-profile", [this, id] {
    id->set_value(gettid());
    for (eventfd_t rung = 0; eventfd_read(bell_.get(), &rung) == 0;) leave(true);
  });
  thread_.detach();
  thread_id_ = started.get();
  monitor_->offer_profile(bell_.get());
}

void ProfileReporter::gather(Collectives& everyone) {
  profiler_.end_call({});
  if (monitor_ != nullptr || !is_job_wide_) return;
  RankProfile own = snapshot();
  own.header.last_offset = last_offset_ = compare_clocks();
  std::vector<RankProfile> all;
  if (team_.rank() == 0) {
    all.push_back(std::move(own));
    for (int rank = 1; rank < team_.size(); ++rank) {
      std::vector<std::byte> bytes(probe(team_, rank, profile_tag).length);
      receive(team_, rank, profile_tag, raw_bytes(bytes.data(), std::ssize(bytes)));
      all.push_back(RankProfile::decode(bytes));
    }
  } else {
    const std::vector<std::byte> bytes = own.encode();
    send(team_, 0, profile_tag, raw_bytes(bytes.data(), std::ssize(bytes)));
  }
  gathered_ = std::move(all);
  // The ranks then leave as they do after any last barrier.
  everyone.barrier();
}

void ProfileReporter::leave(bool aborts) {
  if (getpid() != process_id_) return;
  if (!aborts) profiler_.end_call({});
  try {
    if (monitor_ != nullptr) return monitor_->report_profile(attachment());
    if (is_published_) return;
    if (gathered_) return log_publication(std::move(*gathered_), trace_path_);
    // With nothing gathered, each rank has a file. It may start another session.
    const bool shares_file = aborts || trace_path_.empty() || team_.size() == 1;
    log_publication({snapshot()},
                    shares_file ? trace_path_ : text("{}.{}", trace_path_, team_.rank()));
    is_published_ = aborts;
  } catch (const std::exception& cause) {
    log("cannot report the profile: {}", cause.what());
  }
}

void ProfileReporter::publish_attachments(const std::vector<std::vector<std::byte>>& all) {
  std::vector<RankProfile> ranks;
  ranks.reserve(all.size());
  for (const std::vector<std::byte>& bytes : all) ranks.push_back(RankProfile::decode(bytes));
  log_publication(std::move(ranks), trace_path_);
}

void ProfileReporter::log_publication(std::vector<RankProfile> ranks, const std::string& path) {
  is_published_ = true;
  for (const std::string& line : publish(std::move(ranks), path).lines) log_line(line);
}

}  // namespace weft::profile
