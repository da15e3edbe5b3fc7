#include "core/watch/usage.hpp"

#include <algorithm>

#include "core/base/log.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/runtime/job.hpp"

namespace weft {
namespace {

Usage::Flow flow_of(const Tally& tally) { return {tally.messages, tally.bytes}; }

}  // namespace

Usage measure_traffic(const Engine& engine) {
  Usage usage;
  for (const auto& [name, traffic] : engine.traffic()) {
    const auto& [sent, received] = traffic;
    if (sent.messages + received.messages > 0)
      usage.routes.push_back({std::string(name), flow_of(sent), flow_of(received)});
  }
  for (int rank = 0; rank < engine.config().job->placement().size; ++rank) {
    const Endpoint* to = engine.endpoint(static_cast<PeerId>(rank));
    const Tally sent = to != nullptr ? to->traffic.sent : Tally{};
    if (sent.bytes > 0) usage.partners.push_back({rank, flow_of(sent)});
  }
  std::ranges::stable_sort(usage.partners, std::greater(),
                           [](const Usage::Partner& partner) { return partner.sent.bytes; });
  usage.partners.resize(std::min(usage.partners.size(), Usage::max_partners));
  return usage;
}

void report_usage(Engine& engine, const Usage& usage) {
  if (LauncherMonitor* monitor = engine.config().job->launcher().monitor())
    return monitor->account(usage);
  std::string line = text("waited {:.3f} s of {:.3f} s", usage.seconds_waiting, usage.seconds);
  for (const auto& [transport, sent, received] : usage.routes) {
    line += text("; over {} sent {} messages of {} bytes and received {} of {}", transport,
                 sent.messages, sent.bytes, received.messages, received.bytes);
  }
  if (!usage.partners.empty()) line += text("; sent most to rank {}", usage.partners.front().rank);
  log_line(line);
}

}  // namespace weft
