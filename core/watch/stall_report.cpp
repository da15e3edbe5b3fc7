#include "core/watch/stall_report.hpp"

#include <unistd.h>

#include <algorithm>

#include "core/base/machine.hpp"
#include "core/comm/comm.hpp"
#include "core/watch/pending.hpp"

namespace weft {
namespace {

// These keep a report readable.
constexpr std::size_t most_waits_shown = 8;
constexpr std::size_t most_strays_shown = 8;

// `words` have braces for the peer, which has this rank in a lane.
ReportLine line_about(const Job& job, std::string words, const Context& context, Lane lane,
                      int rank) {
  if (rank == any_source) return {words.replace(words.find("{}"), 2, "any rank")};
  const auto peer = static_cast<int>((*context.partners(lane))[rank]);
  const int size = job.placement().size;
  const int offset =
      peer < size ? (peer - job.placement().rank + size) % size : PeerPattern::differs;
  return {std::move(words), PeerPattern{rank, peer, offset, rank != peer, lane != Lane::user}};
}

void add_waits(const Process& process, const Stall& stall, std::vector<ReportLine>& lines) {
  std::size_t count = 0;
  for (const Needs& needs : stall.waits) {
    const char* opening = &needs == stall.waits.data() ? "waits for" : "another thread waits for";
    for (const std::optional<Pending>& pending : pending_of(process.engine, needs)) {
      if (++count > most_waits_shown) continue;
      const std::string start = std::exchange(opening, "or for");
      if (!pending) {
        lines.push_back({start + " a request to complete"});
      } else if (pending->context == &process.job_team.context() && is_collective(pending->lane)) {
        lines.push_back({"waits for the other ranks to call it too"});
      } else {
        lines.push_back(line_about(process.job, text("{} {}", start, describe(*pending, "{}")),
                                   *pending->context, pending->lane, pending->envelope.source));
      }
    }
  }
  if (count > most_waits_shown)
    lines.push_back({text("or for one of {} more", count - most_waits_shown)});
}

void add_strays(const Process& process, std::vector<ReportLine>& lines) {
  std::vector<Stray> strays = find_strays(process.engine, most_strays_shown);
  strays.resize(std::min(strays.size(), most_strays_shown));
  for (const Stray& stray : strays) {
    lines.push_back(line_about(process.job, "has not received " + describe(stray, "{}"),
                               *stray.context, Lane::user, stray.envelope.source));
  }
  std::size_t count = 0;
  for (const Context* context : process.engine.contexts())
    count += served_by(*context) != nullptr ? 0 : context->matcher(Lane::user).unexpected_count();
  if (count > strays.size())
    lines.push_back({text("has not received {} more messages", count - strays.size())});
}

void add_collective(Engine& engine, const Needs& needs, HangReport& report) {
  const auto all = pending_of(engine, needs);
  const std::optional<Pending> pending = all.size() == 1 ? all.front() : std::nullopt;
  if (!pending || !is_collective(pending->lane)) return;
  const Comm* comm = comm_of(*pending->context);
  if (comm == nullptr || comm->inter()) return;
  // Which call waits for a non-blocking collective says nothing about it.
  const RankGroup& own = report.groups.front();
  const bool waits = own.site.call.starts_with("MPI_Wait");
  const BlockedCollective::Id id{comm->team().peer(0), comm->team().context_of(0),
                                 static_cast<std::uint32_t>(pending->envelope.tag)};
  BlockedCollective& collective = report.collectives[id];
  collective = {comm_name(*pending->context), comm->size()};
  collective.ranks_by_call[waits ? "a non-blocking collective" : own.site.call] = own.ranks;
}

}  // namespace

HangReport describe_stall(const Process& process, const Stall& stall) {
  const Job& job = process.job;
  RankGroup own{{job.placement().rank},
                getpid(),
                job.on_one_host() ? "" : this_machine().nodename,
                find_call_site()};
  if (own.site.call.empty()) own.site.call = "MPI";
  add_waits(process, stall, own.lines);
  add_strays(process, own.lines);
  HangReport report{job.placement().size, {std::move(own)}};
  add_collective(process.engine, stall.waits.front(), report);
  return report;
}

}  // namespace weft
