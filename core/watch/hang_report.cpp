#include "core/watch/hang_report.hpp"

#include <algorithm>
#include <tuple>

#include "datatypes/dss/dss.hpp"

namespace weft {
namespace {

// Empty if no way of naming fits both.
std::optional<PeerPattern> common_pattern(const PeerPattern& one, const PeerPattern& other) {
  const auto common = [&](int PeerPattern::*name) {
    return one.*name == other.*name ? one.*name : PeerPattern::differs;
  };
  const PeerPattern both{common(&PeerPattern::in_communicator), common(&PeerPattern::in_job),
                         common(&PeerPattern::offset), one.renumbered || other.renumbered,
                         one.incidental};
  const bool named =
      std::max({both.in_communicator, both.in_job, both.offset}) != PeerPattern::differs;
  return named || both.incidental ? std::optional(both) : std::nullopt;
}

std::optional<std::vector<ReportLine>> common_lines(const RankGroup& one, const RankGroup& other) {
  if (one.site != other.site || one.varied || other.varied ||
      !std::ranges::equal(one.lines, other.lines, {}, &ReportLine::text, &ReportLine::text)) {
    return std::nullopt;
  }
  std::vector<ReportLine> lines = one.lines;
  for (std::size_t i = 0; i < lines.size(); ++i) {
    std::optional<PeerPattern>& peer = lines[i].peer;
    const std::optional<PeerPattern>& others = other.lines[i].peer;
    if (!peer || !others) continue;
    peer = common_pattern(*peer, *others);
    if (!peer) return std::nullopt;
  }
  return lines;
}

// The group with the lower first rank speaks for both.
void unite_groups(RankGroup& group, RankGroup other) {
  if (other.ranks.front() < group.ranks.front()) std::swap(group, other);
  add_ranks(group.ranks, other.ranks);
}

void add_group(std::vector<RankGroup>& groups, RankGroup added) {
  for (RankGroup& group : groups) {
    if (auto lines = common_lines(group, added)) {
      unite_groups(group, std::move(added));
      group.lines = std::move(*lines);
      return;
    }
  }
  groups.push_back(std::move(added));
}

// Makes one group of two, at the call site that has most. Returns false if no site has two.
bool fold_groups(std::vector<RankGroup>& groups) {
  const auto at_site_of = [&](const RankGroup& group) {
    return std::ranges::count(groups, group.site, &RankGroup::site);
  };
  const RankGroup& crowded = *std::ranges::max_element(groups, {}, at_site_of);
  if (at_site_of(crowded) < 2) return false;
  std::ranges::sort(groups, {}, [site = crowded.site](const RankGroup& group) {
    return std::tuple(group.site != site, !group.varied, group.ranks.size(), group.ranks.front());
  });
  unite_groups(groups[0], std::move(groups[1]));
  groups[0].varied = true;
  groups.erase(groups.begin() + 1);
  return true;
}

void pack_group(dss::Buffer& buffer, const RankGroup& group) {
  buffer.pack(group.ranks).pack(group.process).pack(group.host);
  buffer.pack(group.site.call).pack(group.site.file).pack(group.site.offset);
  buffer.pack(group.varied).pack(group.lines.size());
  for (const auto& [words, peer] : group.lines) {
    buffer.pack(words).pack(peer.has_value());
    if (!peer) continue;
    buffer.pack(peer->in_communicator).pack(peer->in_job).pack(peer->offset);
    buffer.pack(peer->renumbered).pack(peer->incidental);
  }
}

RankGroup unpack_group(dss::Buffer& buffer) {
  const auto word = [&] { return buffer.unpack<std::string>(); };
  const auto number = [&] { return buffer.unpack<int>(); };
  const auto flag = [&] { return buffer.unpack<bool>(); };
  RankGroup group{buffer.unpack_vector<int>(), number(), word()};
  group.site = {word(), word(), buffer.unpack<std::uint64_t>()};
  group.varied = flag();
  for (auto lines = buffer.unpack<std::size_t>(); lines > 0; --lines) {
    group.lines.push_back({word()});
    if (flag()) group.lines.back().peer = {number(), number(), number(), flag(), flag()};
  }
  return group;
}

}  // namespace

void add_ranks(std::vector<int>& ranks, const std::vector<int>& more) {
  const auto added = ranks.insert(ranks.end(), more.begin(), more.end());
  std::inplace_merge(ranks.begin(), added, ranks.end());
}

void HangReport::merge(HangReport other) {
  job_size = std::max(job_size, other.job_size);
  for (RankGroup& group : other.groups) {
    if (job_size <= most_listed_apart) {
      groups.push_back(std::move(group));
    } else {
      add_group(groups, std::move(group));
    }
  }
  while (groups.size() > most_groups && fold_groups(groups)) {
  }
  std::ranges::move(other.attachments, std::back_inserter(attachments));
  collectives.merge(other.collectives);
  for (const auto& [id, collective] : other.collectives) {
    for (const auto& [call, ranks] : collective.ranks_by_call)
      add_ranks(collectives[id].ranks_by_call[call], ranks);
  }
}

std::size_t HangReport::rank_count() const {
  std::size_t count = 0;
  for (const RankGroup& group : groups) count += group.ranks.size();
  return count;
}

std::vector<std::byte> HangReport::encode() const {
  dss::Buffer buffer;
  buffer.pack(job_size).pack(groups.size());
  for (const RankGroup& group : groups) pack_group(buffer, group);
  buffer.pack(attachments.size());
  for (const std::vector<std::byte>& attachment : attachments) buffer.pack(attachment);
  for (const auto& [id, collective] : collectives) {
    buffer.pack(std::span(id)).pack(collective.communicator).pack(collective.size);
    buffer.pack(collective.ranks_by_call.size());
    for (const auto& [call, ranks] : collective.ranks_by_call) buffer.pack(call).pack(ranks);
  }
  return {buffer.bytes().begin(), buffer.bytes().end()};
}

HangReport HangReport::decode(std::span<const std::byte> bytes) {
  dss::Buffer buffer(bytes);
  HangReport report{buffer.unpack<int>()};
  for (auto count = buffer.unpack<std::size_t>(); count > 0; --count)
    report.groups.push_back(unpack_group(buffer));
  for (auto count = buffer.unpack<std::size_t>(); count > 0; --count)
    report.attachments.push_back(buffer.unpack_vector<std::byte>());
  while (buffer.unread() > 0) {
    BlockedCollective::Id id{};
    buffer.unpack(std::span(id));
    BlockedCollective& collective = report.collectives[id];
    collective = {buffer.unpack<std::string>(), buffer.unpack<int>()};
    for (auto count = buffer.unpack<std::size_t>(); count > 0; --count) {
      const auto call = buffer.unpack<std::string>();
      collective.ranks_by_call[call] = buffer.unpack_vector<int>();
    }
  }
  return report;
}

}  // namespace weft
