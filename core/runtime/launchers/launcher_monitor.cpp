#include "core/runtime/launchers/launcher_monitor.hpp"

#include "datatypes/dss/dss.hpp"

namespace weft {
namespace {

void pack_flow(dss::Buffer& buffer, const Usage::Flow& flow) {
  buffer.pack(flow.messages).pack(flow.bytes);
}

Usage::Flow unpack_flow(dss::Buffer& buffer) {
  return {buffer.unpack<std::uint64_t>(), buffer.unpack<std::uint64_t>()};
}

}  // namespace

std::vector<std::byte> HangReport::encode() const {
  dss::Buffer buffer;
  buffer.pack(still).pack(site.call).pack(site.file).pack(site.offset);
  buffer.pack(collective.communicator_id).pack(collective.communicator_name);
  buffer.pack(collective.size).pack(collective.number).pack(in_flight).pack(unconfirmed);
  for (const std::string& line : lines) buffer.pack(line);
  return {buffer.bytes().begin(), buffer.bytes().end()};
}

HangReport HangReport::decode(std::span<const std::byte> bytes) {
  dss::Buffer buffer(bytes);
  const auto word = [&] { return buffer.unpack<std::string>(); };
  HangReport hang_report{buffer.unpack<bool>(),
                         {word(), word(), buffer.unpack<std::uint64_t>()},
                         {word(), word(), buffer.unpack<int>(), buffer.unpack<int>()},
                         {},
                         buffer.unpack<std::int64_t>(),
                         buffer.unpack<std::int64_t>()};
  while (buffer.unread() > 0) hang_report.lines.push_back(word());
  return hang_report;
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
