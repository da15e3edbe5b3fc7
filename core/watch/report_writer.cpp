#include "core/watch/report_writer.hpp"

#include <algorithm>

#include "core/watch/source_lines.hpp"
#include "datatypes/text.hpp"

namespace weft {
namespace {

// These keep the report of a large job on a screen.
constexpr int most_runs_listed = 8;
constexpr std::size_t most_mismatches_listed = 4;

using RanksByCall = std::map<std::string, std::vector<int>>;

// "rank 1 (process 7 on a) is"
std::string subject_of(const std::vector<int>& ranks, int process, const std::string& host) {
  const bool one = ranks.size() == 1;
  const std::string first = one ? "" : text("rank {} is ", ranks.front());
  const std::string where =
      text(" ({}process {}{}{})", first, process, host.empty() ? "" : " on ", host);
  return list_ranks(ranks) + (process != 0 ? where : "") + (one ? " is" : " are");
}

bool is_relative(const std::optional<PeerPattern>& peer) {
  return peer && peer->in_job == PeerPattern::differs && peer->offset != PeerPattern::differs;
}

std::string name_peer(const PeerPattern& peer, int job_size) {
  const bool same_number = peer.in_communicator != PeerPattern::differs;
  if (is_relative(peer)) {
    const int offset = peer.offset > job_size / 2 ? peer.offset - job_size : peer.offset;
    return text("rank r{}{}", offset != 0 ? text("{:+}", offset) : "",
                peer.renumbered ? " of the job" : "");
  }
  if (peer.in_job == PeerPattern::differs)
    return same_number ? text("rank {}", peer.in_communicator) : "another rank";
  if (!same_number) return text("rank {} of the job", peer.in_job);
  return peer.renumbered ? text("rank {} ({} of the job)", peer.in_communicator, peer.in_job)
                         : text("rank {}", peer.in_job);
}

std::string write_line(ReportLine line, int job_size) {
  if (line.peer) line.text.replace(line.text.find("{}"), 2, name_peer(*line.peer, job_size));
  return line.text;
}

// By file and offset. Reading a large file's debugging information is slow, so it is done once.
std::map<std::pair<std::string, std::uint64_t>, std::string> source_lines_of(
    const HangReport& report) {
  std::map<std::string, std::set<std::uint64_t>> offsets_by_file;
  for (const RankGroup& group : report.groups) {
    if (!group.site.file.empty()) offsets_by_file[group.site.file].insert(group.site.offset);
  }
  std::map<std::pair<std::string, std::uint64_t>, std::string> places;
  for (const auto& [file, offsets] : offsets_by_file) {
    for (const auto& [offset, found] : find_source_lines(file, offsets)) {
      const auto& [function, place] = found.front();
      places[{file, offset}] =
          place.empty() ? text("{}+{:#x}", file, offset) : text("{} at {}", function, place);
    }
  }
  return places;
}

void write_groups(const HangReport& report, std::vector<std::string>& lines) {
  const auto places = source_lines_of(report);
  std::vector<RankGroup> groups = report.groups;
  std::ranges::sort(groups, {}, &RankGroup::ranks);
  bool any_relative = false;
  for (const auto& [ranks, process, host, site, details, varied] : groups) {
    lines.push_back(text("{} blocked in {}", subject_of(ranks, process, host), site.call));
    if (!site.file.empty()) lines.back() += ", called from " + places.at({site.file, site.offset});
    if (varied) lines.push_back(text("  their waits differ; rank {}:", ranks.front()));
    for (const ReportLine& line : details) {
      lines.push_back((varied ? "    " : "  ") + write_line(line, report.job_size));
      any_relative |= is_relative(line.peer);
    }
  }
  if (any_relative)
    lines.push_back(text("r is each rank's own number; sums are modulo {}", report.job_size));
}

std::string list_calls(const RanksByCall& calls) {
  std::string list;
  for (const auto& [call, ranks] : calls)
    list += text("{}{} in {}", list.empty() ? "" : "; ", list_ranks(ranks), call);
  return list;
}

std::vector<std::string> find_mismatches(const HangReport& report) {
  std::vector<std::string> lines;
  RanksByCall everyone;
  int in_collectives = 0;
  for (const auto& [id, collective] : report.collectives) {
    const RanksByCall& calls = collective.ranks_by_call;
    for (const auto& [call, ranks] : calls) {
      std::vector<int>& all = everyone[text("{} on {}", call, collective.communicator)];
      all.insert(all.end(), ranks.begin(), ranks.end());
      in_collectives += static_cast<int>(ranks.size());
    }
    const std::string opening = "mismatched collectives on " + collective.communicator;
    if (calls.size() > 1) {
      lines.push_back(text("{}: {}", opening, list_calls(calls)));
    } else if (std::ssize(calls.begin()->second) == collective.size) {
      lines.push_back(text("{}: every rank is in {}, so their arguments disagree", opening,
                           calls.begin()->first));
    }
  }
  if (const std::size_t count = lines.size(); count > most_mismatches_listed) {
    lines.resize(most_mismatches_listed);
    lines.push_back(text("mismatched collectives in {} more places", count - lines.size()));
  }
  if (lines.empty() && in_collectives == report.job_size && report.collectives.size() > 1) {
    for (auto& [call, ranks] : everyone) std::ranges::sort(ranks);
    lines.push_back("mismatched collectives: " + list_calls(everyone));
  }
  return lines;
}

}  // namespace

std::string timeout_headline(std::int64_t seconds) {
  return text("the job was ended by its timeout of {} s", seconds);
}

std::vector<std::string> write_report(const HangReport& report, HangCause cause) {
  std::vector<std::string> lines;
  if (cause == HangCause::deadlock) lines = find_mismatches(report);
  write_groups(report, lines);
  return lines;
}

std::string list_ranks(const std::vector<int>& ranks) {
  std::string list = ranks.size() == 1 ? "rank " : "ranks ";
  std::size_t first = 0;
  for (int runs = 0; first < ranks.size() && runs < most_runs_listed; ++runs) {
    const int step = first + 1 < ranks.size() ? ranks[first + 1] - ranks[first] : 0;
    std::size_t last = first;
    while (last + 1 < ranks.size() && ranks[last + 1] - ranks[last] == step) ++last;
    list += text("{}{}", runs > 0 ? "," : "", ranks[first]);
    if (step == 1) {
      list += text("-{}", ranks[last]);
    } else if (last - first >= 4) {
      list += text(",{},...,{}", ranks[first + 1], ranks[last]);
    } else {
      last = first;
    }
    first = last + 1;
  }
  return first < ranks.size() ? text("{} and {} more", list, ranks.size() - first) : list;
}

std::string describe_unblocked(const std::vector<int>& ranks, int process) {
  return text("{} not blocked in MPI: {}", subject_of(ranks, process, ""),
              ranks.size() == 1 ? "it computes, sleeps or polls" : "they compute, sleep or poll");
}

}  // namespace weft
