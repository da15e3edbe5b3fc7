#include "core/runtime/launchers/launcher_monitor.hpp"

#include <cstdlib>

#include "core/base/words.hpp"
#include "datatypes/dss/dss.hpp"
#include "datatypes/text.hpp"

namespace weft {
namespace {

constexpr const char* time_limit_variable = "WEFTRUN_TIME_LIMIT";

void pack_flow(dss::Buffer& buffer, const Usage::Flow& flow) {
  buffer.pack(flow.messages).pack(flow.bytes);
}

Usage::Flow unpack_flow(dss::Buffer& buffer) {
  return {buffer.unpack<std::uint64_t>(), buffer.unpack<std::uint64_t>()};
}

}  // namespace

std::optional<TimeLimit> TimeLimit::from_environment() {
  const auto fields = split(environment(time_limit_variable), ':');
  if (fields.size() != 2) return std::nullopt;
  const auto seconds = parse_integer(fields[0]);
  const auto deadline = parse_integer(fields[1]);
  if (!seconds || !deadline) return std::nullopt;
  using Time = std::chrono::system_clock::time_point;
  return TimeLimit{*seconds, Time(Time::duration(*deadline))};
}

void TimeLimit::start(std::int64_t seconds) {
  const auto deadline = std::chrono::system_clock::now() + std::chrono::seconds(seconds);
  setenv(time_limit_variable, text("{}:{}", seconds, deadline.time_since_epoch().count()).c_str(),
         1);
}

std::vector<std::byte> Usage::encode() const {
  dss::Buffer buffer;
  // DSS rounds floating-point values to six places, which is a microsecond.
  buffer.pack(seconds).pack(seconds_waiting).pack(routes.size());
  for (const Route& route : routes) {
    pack_flow(buffer.pack(route.transport), route.sent);
    pack_flow(buffer, route.received);
  }
  for (const Partner& partner : partners) pack_flow(buffer.pack(partner.rank), partner.sent);
  return {buffer.bytes().begin(), buffer.bytes().end()};
}

Usage Usage::decode(std::span<const std::byte> bytes) {
  dss::Buffer buffer(bytes);
  Usage usage{buffer.unpack<double>(), buffer.unpack<double>(), {}, {}};
  for (auto routes = buffer.unpack<std::size_t>(); routes > 0; --routes)
    usage.routes.push_back(
        {buffer.unpack<std::string>(), unpack_flow(buffer), unpack_flow(buffer)});
  while (buffer.unread() > 0) usage.partners.push_back({buffer.unpack<int>(), unpack_flow(buffer)});
  return usage;
}

}  // namespace weft
