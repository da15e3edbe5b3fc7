#include "core/watch/hang_report.hpp"

#include <algorithm>

#include "core/comm/comm.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/watch/call_site.hpp"
#include "core/watch/pending.hpp"

namespace weft {
namespace {

// These keep a report readable, and a hang report within one message to weftrun.
constexpr std::size_t most_waits_shown = 8;
constexpr std::size_t most_strays_shown = 8;

CollectiveId collective_of(const std::optional<Pending>& pending) {
  if (!pending || !is_collective(pending->lane)) return {};
  const Comm* comm = comm_of(*pending->context);
  if (comm == nullptr || comm->inter()) return {};
  return {text("{}:{}", comm->team().peer(0), comm->team().context_of(0)),
          comm_name(*pending->context), comm->size(), pending->envelope.tag};
}

void add_waits(const Process& process, const Stall& stall, HangReport& hang_report) {
  std::size_t count = 0;
  for (const Needs& needs : stall.waits) {
    const bool own = &needs == stall.waits.data();
    const char* opening = own ? "waits for" : "another thread waits for";
    const auto all = pending_of(process.engine, needs);
    if (own && all.size() == 1) hang_report.collective = collective_of(all.front());
    for (const std::optional<Pending>& pending : all) {
      if (++count > most_waits_shown) continue;
      if (pending && pending->context == &process.job_team.context() &&
          is_collective(pending->lane)) {
        hang_report.lines.emplace_back("waits for the other ranks to call it too");
        continue;
      }
      hang_report.lines.push_back(text("{} {}", std::exchange(opening, "or for"),
                                       pending ? describe(*pending) : "a request to complete"));
    }
  }
  if (count > most_waits_shown)
    hang_report.lines.push_back(text("or for one of {} more", count - most_waits_shown));
}

void add_strays(Engine& engine, HangReport& hang_report) {
  std::vector<Stray> strays = find_strays(engine, most_strays_shown);
  strays.resize(std::min(strays.size(), most_strays_shown));
  for (const Stray& stray : strays)
    hang_report.lines.push_back("has not received " + describe(stray));
  std::size_t count = 0;
  for (const Context* context : engine.contexts())
    count += context->matcher(Lane::user).unexpected_count();
  if (count > strays.size())
    hang_report.lines.push_back(text("has not received {} more messages", count - strays.size()));
}

}  // namespace

HangReport describe_stall(const Process& process, const Stall& stall) {
  Engine& engine = process.engine;
  HangReport hang_report;
  hang_report.site = find_call_site();
  add_waits(process, stall, hang_report);
  add_strays(engine, hang_report);
  const Census census = engine.census();
  hang_report.in_flight = census.in_flight;
  hang_report.unconfirmed = census.unconfirmed;
  return hang_report;
}

}  // namespace weft
