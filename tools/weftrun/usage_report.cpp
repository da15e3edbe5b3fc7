#include "tools/weftrun/usage_report.hpp"

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "datatypes/text.hpp"

namespace weft::weftrun {

std::vector<std::string> describe_usage(const RankServer& server) {
  const auto traffic = [](const auto&... cells) {
    return text("  {:<9} {:>10} {:>15} {:>10} {:>15}", cells...);
  };
  struct Pair {
    int from;
    Usage::Partner to;
  };
  std::vector<Pair> pairs;
  std::vector<std::string> lines;
  for (int rank = 0; rank < server.size(); ++rank) {
    const std::optional<Usage>& usage = server.seat(rank).usage;
    if (!usage) continue;
    std::string start =
        text("{:>5} {:>10.3f} {:>10.3f}", rank, usage->seconds, usage->seconds_waiting);
    if (usage->routes.empty()) lines.push_back(start);
    for (const auto& [transport, sent, received] : usage->routes) {
      lines.push_back(
          std::exchange(start, std::string(start.size(), ' ')) +
          traffic(transport, sent.messages, sent.bytes, received.messages, received.bytes));
    }
    for (const Usage::Partner& partner : usage->partners) pairs.push_back({rank, partner});
  }
  if (lines.empty()) return lines;
  lines.insert(lines.begin(), text("{:>5} {:>10} {:>10}", "rank", "seconds", "waiting") +
                                  traffic("transport", "sent", "bytes", "received", "bytes"));

  std::ranges::stable_sort(pairs, std::greater(),
                           [](const Pair& pair) { return pair.to.sent.bytes; });
  pairs.resize(std::min(pairs.size(), Usage::max_partners));
  if (!pairs.empty()) lines.emplace_back("heaviest pairs:");
  for (const auto& [from, to] : pairs) {
    lines.push_back(text("{:>5} -> {:<5} {:>15} bytes in {} messages", from, to.rank, to.sent.bytes,
                         to.sent.messages));
  }
  return lines;
}

void ask_for_trace(const std::string& file) {
  if (file.empty()) fail(ErrorClass::arg, "--trace needs the name of a file");
  setenv("WEFT_TRACE", std::filesystem::absolute(file).c_str(), 1);
}

profile::Publication publish_profiles(const RankServer& server, const std::string& trace_path) {
  std::vector<profile::RankProfile> ranks;
  for (int rank = 0; rank < server.size(); ++rank) {
    if (const std::vector<std::byte>& bytes = server.seat(rank).profile; !bytes.empty())
      ranks.push_back(profile::RankProfile::decode(bytes));
  }
  if (ranks.empty() && !trace_path.empty())
    return {{text("no rank has left a trace for {}", trace_path)}};
  return profile::publish(std::move(ranks), trace_path);
}

}  // namespace weft::weftrun
