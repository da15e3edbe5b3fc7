#include "tools/weftrun/timeout_report.hpp"

#include "core/watch/report_writer.hpp"
#include "datatypes/text.hpp"

namespace weft::weftrun {

bool all_have_reported(const RankServer& server) {
  for (int rank = 0; rank < server.size(); ++rank) {
    if (server.seat(rank).connected && !server.seat(rank).wait) return false;
  }
  return true;
}

std::vector<std::string> describe_ranks(const RankServer& server,
                                        const std::vector<std::optional<int>>& wait_statuses,
                                        HangCause cause) {
  HangReport blocked;
  std::vector<int> unblocked;
  std::vector<int> starting;
  std::vector<int> outside;
  std::vector<int> ended;
  for (int rank = 0; rank < server.size(); ++rank) {
    const RankServer::Seat& seat = server.seat(rank);
    if (!seat.connected) {
      (wait_statuses[rank] ? ended : outside).push_back(rank);
    } else if (seat.wait) {
      blocked.merge(*seat.wait);
    } else {
      (server.is_starting(rank) ? starting : unblocked).push_back(rank);
    }
  }

  std::vector<std::string> lines = write_report(blocked, cause);
  if (!unblocked.empty())
    lines.push_back(describe_unblocked(unblocked, server.seat(unblocked.front()).process));
  const auto add = [&](const std::vector<int>& ranks, const char* one, const char* many) {
    if (!ranks.empty())
      lines.push_back(text("{} {}", list_ranks(ranks), ranks.size() == 1 ? one : many));
  };
  add(starting, "waits for the others to start MPI", "wait for the others to start MPI");
  add(outside, "has not started MPI, or is past it", "have not started MPI, or are past it");
  add(ended, "has ended", "have ended");
  return lines;
}

}  // namespace weft::weftrun
