#include "tools/weftrun/hang_report.hpp"

#include <algorithm>
#include <cstdio>
#include <memory>

#include "core/base/words.hpp"
#include "tools/common/program.hpp"

namespace weft::weftrun {
namespace {

// "main at ring.c:12", or as much of that as the file's debugging information gives.
std::string locate(const CallSite& site) {
  const std::string offset = text("{:#x}", site.offset);
  const std::string command = shell_line(
      {"timeout", "10", "addr2line", "--functions", "--demangle", "--exe", site.file, offset});
  std::string output(4096, '\0');
  // NOLINTNEXTLINE(cert-env33-c): every word is quoted.
  const std::unique_ptr<FILE, int (*)(FILE*)> pipe(popen((command + " 2>&-").c_str(), "re"),
                                                   pclose);
  output.resize(pipe ? std::fread(output.data(), 1, output.size(), pipe.get()) : 0);
  const auto lines = split(output, '\n');
  const bool has_line = lines.size() > 1 && !lines[1].starts_with("??") && !lines[1].ends_with('?');
  const std::string place = has_line ? std::string(lines[1].substr(0, lines[1].find(" (discrim")))
                                     : text("{}+{}", site.file, offset);
  // In a stripped file the nearest name may be another function's.
  return has_line ? text("{} at {}", lines[0], place) : place;
}

std::string call_of(const Testimony& testimony) {
  return testimony.site.call.empty() ? "MPI" : testimony.site.call;
}

// "ranks 0-2, 5"
std::string list_ranks(const std::vector<int>& ranks) {
  std::string list = ranks.size() == 1 ? "rank" : "ranks";
  for (std::size_t first = 0, last = 0; first < ranks.size(); first = ++last) {
    while (last + 1 < ranks.size() && ranks[last + 1] == ranks[last] + 1) ++last;
    list += text("{} {}", first > 0 ? "," : "", ranks[first]);
    if (last > first) list += text("-{}", ranks[last]);
  }
  return list;
}

using RanksByCall = std::map<std::string, std::vector<int>>;

std::string list_calls(const RanksByCall& calls) {
  std::string list;
  for (const auto& [call, ranks] : calls)
    list += text("{}{} in {}", list.empty() ? "" : "; ", list_ranks(ranks), call);
  return list;
}

}  // namespace

std::vector<std::string> describe_ranks(const Switchboard& switchboard,
                                        const std::vector<int>& running) {
  const auto& testimonies = switchboard.inquest().testimonies();
  std::map<std::pair<std::string, std::uint64_t>, std::string> places;
  std::vector<std::string> lines;
  for (int rank = 0; rank < switchboard.size(); ++rank) {
    const Switchboard::Seat& seat = switchboard.seat(rank);
    if (!seat.connected) {
      const bool runs = std::ranges::binary_search(running, rank);
      lines.push_back(
          text("rank {} {}", rank, runs ? "has not started MPI, or is past it" : "has ended"));
      continue;
    }
    lines.push_back(text("rank {} (process {}) is ", rank, seat.process));
    if (!testimonies.contains(rank)) {
      lines.back() += "not blocked in MPI: it computes, sleeps or polls";
      continue;
    }
    const Testimony& testimony = testimonies.at(rank);
    lines.back() += "blocked in " + call_of(testimony);
    if (const CallSite& site = testimony.site; !site.file.empty()) {
      std::string& place = places[{site.file, site.offset}];
      if (place.empty()) place = locate(site);
      lines.back() += ", called from " + place;
    }
    for (const std::string& line : testimony.lines) lines.push_back("  " + line);
  }
  return lines;
}

std::vector<std::string> describe_mismatches(const std::map<int, Testimony>& testimonies) {
  struct Operation {
    const CollectiveId* id = nullptr;
    int present = 0;
    RanksByCall calls;
  };
  std::map<std::pair<std::string, int>, Operation> operations;
  RanksByCall everyone;
  std::size_t in_collectives = 0;
  for (const auto& [rank, testimony] : testimonies) {
    const CollectiveId& id = testimony.collective;
    if (id.communicator_id.empty()) continue;
    Operation& operation = operations[{id.communicator_id, id.number}];
    operation.id = &id;
    ++operation.present;
    // Which call waits for a non-blocking collective says nothing about it.
    const bool waits = testimony.site.call.starts_with("MPI_Wait");
    const std::string call = waits ? "a non-blocking collective" : call_of(testimony);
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
  if (lines.empty() && in_collectives == testimonies.size() && operations.size() > 1)
    lines.push_back("mismatched collectives: " + list_calls(everyone));
  return lines;
}

}  // namespace weft::weftrun
