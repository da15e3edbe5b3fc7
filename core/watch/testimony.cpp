#include "core/watch/testimony.hpp"

#include <algorithm>

#include "core/comm/comm.hpp"
#include "core/comm/world.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/watch/call_site.hpp"
#include "core/watch/pending.hpp"

namespace weft {
namespace {

// These keep a report readable, and a testimony within one message to weftrun.
constexpr std::size_t most_waits_shown = 8;
constexpr std::size_t most_strays_shown = 8;

CollectiveId collective_of(const std::optional<Pending>& pending) {
  if (!pending || !is_collective(pending->lane)) return {};
  const Comm* comm = comm_of(*pending->context);
  if (comm == nullptr || comm->inter()) return {};
  return {text("{}:{}", comm->team().peer(0), comm->team().context_of(0)),
          comm_name(*pending->context), comm->size(), pending->envelope.tag};
}

void add_waits(Engine& engine, const Stall& stall, Testimony& testimony) {
  std::size_t count = 0;
  for (const Needs& needs : stall.waits) {
    const bool own = &needs == stall.waits.data();
    const char* opening = own ? "waits for" : "another thread waits for";
    const auto all = pending_of(engine, needs);
    if (own && all.size() == 1) testimony.collective = collective_of(all.front());
    for (const std::optional<Pending>& pending : all) {
      if (++count > most_waits_shown) continue;
      if (pending && pending->context == job_context().get() && is_collective(pending->lane)) {
        testimony.lines.emplace_back("waits for the other ranks to call it too");
        continue;
      }
      testimony.lines.push_back(text("{} {}", std::exchange(opening, "or for"),
                                     pending ? describe(*pending) : "a request to complete"));
    }
  }
  if (count > most_waits_shown)
    testimony.lines.push_back(text("or for one of {} more", count - most_waits_shown));
}

void add_strays(Engine& engine, Testimony& testimony) {
  std::vector<Stray> strays = find_strays(engine, most_strays_shown);
  strays.resize(std::min(strays.size(), most_strays_shown));
  for (const Stray& stray : strays)
    testimony.lines.push_back("has not received " + describe(stray));
  std::size_t count = 0;
  for (const Context* context : engine.contexts())
    count += context->matcher(Lane::user).unexpected_count();
  if (count > strays.size())
    testimony.lines.push_back(text("has not received {} more messages", count - strays.size()));
}

}  // namespace

Testimony describe_stall(Engine& engine, const Stall& stall) {
  Testimony testimony;
  testimony.site = find_call_site();
  add_waits(engine, stall, testimony);
  add_strays(engine, testimony);
  const Census census = engine.census();
  testimony.in_flight = census.in_flight;
  testimony.unconfirmed = census.unconfirmed;
  return testimony;
}

}  // namespace weft
