#include "tools/weftrun/hang_report.hpp"

#include <algorithm>

#include "core/runtime/cpus.hpp"
#include "datatypes/text.hpp"
#include "tools/weftrun/source_lines.hpp"

namespace weft::weftrun {
namespace {

// "main at ring.c:12" if the file has debugging information, or else the address in it.
std::string locate(const CallSite& site) {
  const SourceLine line = find_source_lines(site.file, {site.offset}).at(site.offset).front();
  return line.place.empty() ? text("{}+{:#x}", site.file, site.offset)
                            : text("{} at {}", line.function, line.place);
}

std::string call_of(const HangReport& hang_report) {
  return hang_report.site.call.empty() ? "MPI" : hang_report.site.call;
}

// "ranks 0-2,5"
std::string list_ranks(const std::vector<int>& ranks) {
  return (ranks.size() == 1 ? "rank " : "ranks ") + describe(ranks);
}

using RanksByCall = std::map<std::string, std::vector<int>>;

std::string list_calls(const RanksByCall& calls) {
  std::string list;
  for (const auto& [call, ranks] : calls)
    list += text("{}{} in {}", list.empty() ? "" : "; ", list_ranks(ranks), call);
  return list;
}

}  // namespace

std::vector<std::string> describe_ranks(const RankServer& server, const std::vector<int>& running) {
  const auto& hang_reports = server.detector().hang_reports();
  std::map<std::pair<std::string, std::uint64_t>, std::string> places;
  std::vector<std::string> lines;
  for (int rank = 0; rank < server.size(); ++rank) {
    const RankServer::Seat& seat = server.seat(rank);
    if (!seat.connected) {
      const bool runs = std::ranges::binary_search(running, rank);
      lines.push_back(
          text("rank {} {}", rank, runs ? "has not started MPI, or is past it" : "has ended"));
      continue;
    }
    lines.push_back(text("rank {} (process {}) is ", rank, seat.process));
    if (!hang_reports.contains(rank)) {
      lines.back() += "not blocked in MPI: it computes, sleeps or polls";
      continue;
    }
    const HangReport& hang_report = hang_reports.at(rank);
    lines.back() += "blocked in " + call_of(hang_report);
    if (const CallSite& site = hang_report.site; !site.file.empty()) {
      std::string& place = places[{site.file, site.offset}];
      if (place.empty()) place = locate(site);
      lines.back() += ", called from " + place;
    }
    for (const std::string& line : hang_report.lines) lines.push_back("  " + line);
  }
  return lines;
}

std::vector<std::string> describe_mismatches(const std::map<int, HangReport>& hang_reports) {
  struct Operation {
    const CollectiveId* id = nullptr;
    int present = 0;
    RanksByCall calls;
  };
  std::map<std::pair<std::string, int>, Operation> operations;
  RanksByCall everyone;
  std::size_t in_collectives = 0;
  for (const auto& [rank, hang_report] : hang_reports) {
    const CollectiveId& id = hang_report.collective;
    if (id.communicator_id.empty()) continue;
    Operation& operation = operations[{id.communicator_id, id.number}];
    operation.id = &id;
    ++operation.present;
    // Which call waits for a non-blocking collective says nothing about it.
    const bool waits = hang_report.site.call.starts_with("MPI_Wait");
    const std::string call = waits ? "a non-blocking collective" : call_of(hang_report);
    operation.calls[call].push_back(rank);
    everyone[text("{} on {}", call, id.communicator_name)].push_back(rank);
    ++in_collectives;
  }

  std::vector<std::string> lines;
  for (const auto& [key, operation] : operations) {
    const std::string opening = "mismatched collectives on " + operation.id->communicator_name;
    if (operation.calls.size() > 1) {
      lines.push_back(text("{}: {}", opening, list_calls(operation.calls)));
    } else if (operation.present == operation.id->size) {
      lines.push_back(text("{}: every rank is in {}, so their arguments disagree", opening,
                           operation.calls.begin()->first));
    }
  }
  if (lines.empty() && in_collectives == hang_reports.size() && operations.size() > 1)
    lines.push_back("mismatched collectives: " + list_calls(everyone));
  return lines;
}

}  // namespace weft::weftrun
