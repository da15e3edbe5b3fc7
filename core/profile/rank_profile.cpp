#include "core/profile/rank_profile.hpp"

#include <cmath>

#include "datatypes/dss/dss.hpp"

namespace weft::profile {
namespace {

template <class Profile, class Visit>
void for_each_table(Profile& profile, Visit visit) {
  visit(profile.totals);
  visit(profile.waits);
  visit(profile.arrivals);
  visit(profile.groups);
  visit(profile.unfinished);
  visit(profile.sent);
  visit(profile.events);
}

}  // namespace

std::vector<std::byte> RankProfile::encode() const {
  dss::Buffer buffer;
  buffer.pack(std::as_bytes(std::span(&header, 1))).pack(host).pack(sites.size());
  for (const auto& [call, file, offset, line] : sites)
    buffer.pack(call).pack(file).pack(offset).pack(line);
  buffer.pack(names.size());
  for (const std::string& name : names) buffer.pack(name);
  for_each_table(*this, [&](const auto& table) {
    buffer.pack(table.size());
    if (!table.empty()) buffer.pack(std::as_bytes(std::span(table)));
  });
  return {buffer.bytes().begin(), buffer.bytes().end()};
}

RankProfile RankProfile::decode(std::span<const std::byte> bytes) {
  dss::Buffer buffer(bytes);
  const auto word = [&] { return buffer.unpack<std::string>(); };
  RankProfile profile;
  buffer.unpack(std::as_writable_bytes(std::span(&profile.header, 1)));
  profile.host = word();
  for (auto count = buffer.unpack<std::size_t>(); count > 0; --count)
    profile.sites.push_back({word(), word(), buffer.unpack<std::uint64_t>(), buffer.unpack<int>()});
  for (auto count = buffer.unpack<std::size_t>(); count > 0; --count)
    profile.names.push_back(word());
  for_each_table(profile, [&](auto& table) {
    table.resize(buffer.unpack<std::size_t>());
    if (!table.empty()) buffer.unpack(std::as_writable_bytes(std::span(table)));
  });
  return profile;
}

// Two readings correct for a clock that runs fast or slow.
Nanos RankProfile::aligned(Nanos time) const {
  const ClockOffset& first = header.first_offset;
  const ClockOffset& last = header.last_offset;
  const Nanos reading = header.origin + time;
  if (last.at <= first.at) return reading + first.offset;
  const double drift =
      static_cast<double>(last.offset - first.offset) / static_cast<double>(last.at - first.at);
  return reading + first.offset + std::llround(drift * static_cast<double>(reading - first.at));
}

SiteTotals RankProfile::total() const {
  SiteTotals all;
  for (const SiteTotals& site : totals) all += site;
  return all;
}

}  // namespace weft::profile
