#include "tools/weftrun/supervisor.hpp"

#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "core/base/log.hpp"
#include "core/base/settings.hpp"
#include "core/watch/report_writer.hpp"
#include "tools/weftrun/backtrace.hpp"
#include "tools/weftrun/guard.hpp"
#include "tools/weftrun/processes.hpp"
#include "tools/weftrun/timeout_report.hpp"

namespace weft::weftrun {
namespace {

// After a failure: lets ranks that have met the same fault print their own message.
constexpr auto settle = std::chrono::milliseconds(20);
// For what is about to end by itself: a script around a dead rank, a `tee` behind a finished one,
// or ranks that print their usage as one already has.
constexpr auto linger = std::chrono::milliseconds(500);

// A blocked rank looks for a report request ten times a second.
constexpr auto time_to_report = std::chrono::milliseconds(500);
// In a deadlock every rank answers, however busy the machine.
constexpr auto time_to_report_deadlock = std::chrono::seconds(5);
// Only a rank that is stopped takes so long.
constexpr auto time_for_profiles = std::chrono::seconds(5);

// Whether the rank has aborted only because it lost another.
bool is_echo(const RankServer::Seat& seat) {
  return seat.abort && blames_lost_peer(seat.abort->reason);
}

std::string describe_signal(int signal) {
  return text("signal {} ({})", signal, strsignal(signal));
}

}  // namespace

Supervisor::Supervisor(RankServer& server, std::vector<pid_t> children, bool failure_ends_job)
    : server_(server),
      children_(std::move(children)),
      wait_status_(children_.size()),
      failure_ends_job_(failure_ends_job) {
  for (int rank = 0; rank < std::ssize(children_); ++rank) running_[children_[rank]] = rank;
  const sigset_t watched = watched_signals();
  signals_ = Descriptor(signalfd(-1, &watched, SFD_CLOEXEC | SFD_NONBLOCK), "watch for signals");
  poller_.watch(signals_.get());
  poller_.watch(server_.descriptor());
}

JobResult Supervisor::run(std::chrono::seconds timeout) {
  Clock::time_point time_limit = timeout.count() > 0 ? Clock::now() + timeout : never;
  while (any_process_ && Clock::now() < deadline_) {
    poller_.wait(interruption_ == 0 && !culprit_ ? std::min(deadline_, time_limit) : deadline_);
    handle_signals();
    // In this order, all that a rank said before it ended is known when it is judged.
    const std::vector<int> ended = reap();
    const std::vector<int> failed = server_.serve();
    if (interruption_ != 0) continue;
    for (const int rank : ended) {
      if (WIFSIGNALED(wait_status_[rank].value_or(0)) && !is_tolerated(rank)) blame(rank, settle);
    }
    for (const int rank : failed) judge_connection(rank);
    for (const int rank : ended) judge_exit(rank);
    if (earliest_leaver_ && left_before_init(*earliest_leaver_)) blame(*earliest_leaver_, settle);
    if (running_.empty() && !server_.has_offspring()) end_within(linger);
    if (const auto report = server_.take_deadlock(); report && deadline_ == never)
      report_deadlock(write_report(*report, HangCause::deadlock));
    if (server_.take_deadlock_of_rest() && deadline_ == never) {
      await_reports(time_to_report_deadlock);
      report_deadlock(describe_ranks(server_, wait_status_, HangCause::deadlock));
    }
    if (Clock::now() >= time_limit && interruption_ == 0 && !culprit_) time_out(timeout);
  }
  if (interruption_ == 0) collect_profiles();
  // With fault tolerance, the last ranks would go on to recover from the end of the first.
  for (const int signal : {SIGSTOP, SIGKILL}) {
    for (const auto& [process, rank] : running_) kill(process, signal);
  }

  JobResult result;
  if (hang_) {
    result = *hang_;
  } else if (interruption_ != 0 && !culprit_) {
    result = {status_of_signal(interruption_),
              "the job was ended by " + describe_signal(interruption_)};
  } else if (!culprit_ && dead_.size() == children_.size()) {
    result = {explain(dead_.front()).status, "no rank has survived"};
  } else if (const auto rank = culprit_ ? culprit_ : first_unsuccessful_) {
    result = explain(*rank);
    result.rank = rank;
    result.failed_before_init = server_.seat(*rank).rounds == 0;
  }
  result.interrupted = interruption_ != 0;
  return result;
}

void Supervisor::collect_profiles() {
  server_.request_profiles();
  if (!server_.awaits_profiles()) return;
  net::Poller answers;
  answers.watch(server_.descriptor());
  const Clock::time_point enough = Clock::now() + time_for_profiles;
  while (server_.awaits_profiles() && Clock::now() < enough) {
    answers.wait(enough);
    server_.serve();
  }
}

void Supervisor::report_deadlock(std::vector<std::string> details) {
  JobResult result{status_deadlock, deadlock_headline, false, std::move(details)};
  if (settings().deadlock == "hold") {
    log_line(result.line);
    for (const std::string& line : result.details) log_line(line);
    return log_line(hold_notice);
  }
  hang_ = std::move(result);
  interrupt(SIGTERM, true);
}

void Supervisor::await_reports(Clock::duration patience) {
  server_.request_reports();
  const Clock::time_point enough = Clock::now() + patience;
  while (!all_have_reported(server_) && Clock::now() < enough) {
    poller_.wait(enough);
    handle_signals();
    server_.serve();
  }
}

void Supervisor::time_out(std::chrono::seconds timeout) {
  await_reports(time_to_report);
  hang_ = {status_timed_out, timeout_headline(timeout.count())};
  if (server_.rounds() > 0)
    hang_->details = describe_ranks(server_, wait_status_, HangCause::timeout);
  interrupt(SIGTERM, true);
}

void Supervisor::handle_signals() {
  for (signalfd_siginfo info{}; read(signals_.get(), &info, sizeof info) > 0;) {
    const int signal = static_cast<int>(info.ssi_signo);
    if (signal == orphan_signal()) {
      interruption_ = SIGKILL;
      deadline_ = net::at_once;
    } else if (signal == SIGUSR1 || signal == SIGUSR2) {
      // Meant for the MPI program: a script around it would die of them.
      for (const auto& [child, rank] : running_) {
        const RankServer::Seat& seat = server_.seat(rank);
        kill(seat.connected && seat.process > 0 ? seat.process : child, signal);
      }
    } else if (signal != SIGCHLD && signal != interruption_) {
      interrupt(signal, !came_from_terminal(signal, info.ssi_code));
    }
  }
}

void Supervisor::interrupt(int signal, bool pass_on) {
  constexpr std::int64_t year = std::int64_t{365} * 24 * 3600;
  interruption_ = signal;
  if (pass_on) collect_profiles();
  end_within(std::chrono::seconds(std::min(settings().grace, year)));
  if (!pass_on) return;
  // As a terminal does, reach the programs inside scripts too.
  for (const pid_t process : descendants()) {
    if (!running_.contains(process)) kill(process, signal);
  }
  for (const auto& [process, rank] : running_) kill(process, signal);
}

std::vector<int> Supervisor::reap() {
  std::vector<int> ended;
  int status = 0;
  pid_t process = 0;
  while ((process = waitpid(-1, &status, WNOHANG)) > 0) {
    if (const auto child = running_.extract(process)) {
      wait_status_[child.mapped()] = status;
      ended.push_back(child.mapped());
    }
  }
  any_process_ = process == 0;
  return ended;
}

bool Supervisor::is_tolerated(int rank) const {
  return server_.tolerates_death_of(rank) && !server_.seat(rank).abort;
}

void Supervisor::note_death(int rank) {
  dead_.push_back(rank);
  log_line(explain(rank).line + (running_.empty() ? "" : "; the job goes on"));
  for (const std::string& line : describe_backtrace(rank, server_.seat(rank).backtrace, ""))
    log_line(line);
}

void Supervisor::judge_connection(int rank) {
  if (is_tolerated(rank)) return;
  const bool aborted = server_.seat(rank).abort.has_value();
  // A rank can notice a peer's death, and abort, before the kernel has told weftrun of it.
  for (int other = 0; aborted && !culprit_ && other < std::ssize(children_); ++other) {
    const RankServer::Seat& seat = server_.seat(other);
    const bool dying = seat.connected && seat.active && is_exiting(seat.process);
    if (!seat.abort && (seat.deserted || dying) && !is_tolerated(other)) blame(other, linger);
  }
  // One that fails closes its connections first, and a peer may be quicker to say so.
  const bool original = aborted && !is_echo(server_.seat(rank));
  if (original && culprit_ && is_echo(server_.seat(*culprit_))) culprit_ = rank;
  blame(rank, original ? settle : linger);
}

void Supervisor::judge_exit(int rank) {
  const RankServer::Seat& seat = server_.seat(rank);
  if (is_tolerated(rank) && (seat.active || WIFSIGNALED(wait_status_[rank].value_or(0)))) {
    note_death(rank);
  } else if (seat.active || culprit_ == rank) {
    blame(rank, is_echo(seat) && !running_.empty() ? linger : settle);
  } else if (wait_status_[rank] != 0) {
    // After Finalize, the others may still be writing their results.
    if (seat.rounds == 0 && failure_ends_job_) blame(rank, linger);
    if (!first_unsuccessful_) first_unsuccessful_ = rank;
  }
  if (!earliest_leaver_ || seat.rounds < server_.seat(*earliest_leaver_).rounds) {
    earliest_leaver_ = rank;
  }
}

bool Supervisor::left_before_init(int rank) const {
  return server_.seat(rank).rounds < server_.rounds();
}

void Supervisor::blame(int rank, Clock::duration delay) {
  if (!culprit_) culprit_ = rank;
  if (culprit_ == rank) end_within(delay);
}

void Supervisor::end_within(Clock::duration delay) {
  deadline_ = std::min(deadline_, Clock::now() + delay);
}

JobResult Supervisor::explain(int rank) const {
  const RankServer::Seat& seat = server_.seat(rank);
  const auto result = [rank](int status, const std::string& what) {
    return JobResult{status, text("rank {} {}", rank, what)};
  };
  if (seat.abort) return result(seat.abort->status, "aborted: " + seat.abort->reason);
  const std::optional<int> status = wait_status_[rank];
  if (!status) return result(1, "left without calling MPI_Finalize");
  if (WIFSIGNALED(*status)) {
    return result(status_of_signal(WTERMSIG(*status)),
                  "was killed by " + describe_signal(WTERMSIG(*status)));
  }
  std::string what = text("exited with status {}", WEXITSTATUS(*status));
  if (seat.active || seat.deserted) {
    what += " without calling MPI_Finalize";
  } else if (left_before_init(rank)) {
    what += " before MPI_Init, where other ranks wait for it";
  }
  return result(std::max(WEXITSTATUS(*status), 1), what);
}

}  // namespace weft::weftrun
