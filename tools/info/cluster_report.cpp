#include "tools/info/cluster_report.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <tuple>

#include "datatypes/dss/dss.hpp"
#include "datatypes/text.hpp"

namespace weft::cluster {
namespace {

// A path is slow if it is so many times worse than the median path, or than its link.
constexpr double slow_latency = 3;
constexpr double slow_bandwidth = 2;
constexpr double slow_for_link = 4;

// DSS keeps six decimal places.
constexpr double nanoseconds = 1e9;

void pack_end(dss::Buffer& buffer, const End& end) {
  buffer.pack(end.rank).pack(end.host).pack(end.adapter);
  buffer.pack(end.link_speed).pack(end.mtu).pack(end.oversubscribed);
}

End unpack_end(dss::Buffer& buffer) {
  return {buffer.unpack<int>(),    buffer.unpack<std::string>(), buffer.unpack<std::string>(),
          buffer.unpack<double>(), buffer.unpack<int>(),         buffer.unpack<bool>()};
}

std::string as_rate(double bytes_a_second) { return text("{:.1f} MB/s", bytes_a_second / 1e6); }
std::string as_time(double seconds) { return text("{:.1f} us", seconds * 1e6); }

// Of the paths that work. Of two in the middle it is the better.
template <class Better>
double median_of(const std::vector<PathResult>& results, double PathResult::*figure,
                 Better better) {
  std::vector<double> all;
  for (const PathResult& result : results) {
    if (result.failure.empty()) all.push_back(result.*figure);
  }
  std::ranges::sort(all, better);
  return all.empty() ? 0 : all[(all.size() - 1) / 2];
}

class Judge {
 public:
  explicit Judge(const std::vector<PathResult>& results)
      : latency_(median_of(results, &PathResult::latency, std::less())),
        bandwidth_(median_of(results, &PathResult::bandwidth, std::greater())) {
    for (const PathResult& result : results) {
      for (const End* end : {&result.from, &result.to}) {
        fastest_link_ = std::max(fastest_link_, end->link_speed);
        Paths& paths = by_host_[end->host];
        ++(result.failure.empty() && symptom(result).empty() ? paths.good : paths.bad);
      }
    }
  }

  // Empty unless the path is slow.
  std::string symptom(const PathResult& result) const {
    const double link = std::min(result.from.link_speed, result.to.link_speed);
    const std::string rate = as_rate(result.bandwidth);
    if (result.bandwidth * slow_bandwidth < bandwidth_)
      return text("{}, where the median is {}", rate, as_rate(bandwidth_));
    if (result.bandwidth * slow_for_link < link)
      return text("{} on a link of {}", rate, as_rate(link));
    if (result.latency > slow_latency * latency_)
      return text("{}, where the median is {}", as_time(result.latency), as_time(latency_));
    return "";
  }

  std::string causes(const PathResult& result) const {
    std::string found;
    const auto& [from, to] = std::tie(result.from, result.to);
    for (const End* end : {&from, &to}) {
      if (end->link_speed > 0 && end->link_speed < fastest_link_) {
        found += text("; {} of {} has a link of {}, and others {}", end->adapter, end->host,
                      as_rate(end->link_speed), as_rate(fastest_link_));
      }
      if (end->oversubscribed && result.failure.empty())
        found += text("; {} has more ranks than cores", end->host);
      // With two hosts there is one path, and with all paths bad no host stands out.
      if (is_suspect(*end) && !is_suspect(end == &from ? to : from))
        found += text("; every path of {} is slow or broken", end->host);
    }
    if (from.mtu != to.mtu && from.mtu > 0 && to.mtu > 0)
      found += text("; the MTU is {} on {} and {} on {}", from.mtu, from.host, to.mtu, to.host);
    return found;
  }

 private:
  struct Paths {
    int good = 0;
    int bad = 0;
  };

  bool is_suspect(const End& end) const {
    const Paths& paths = by_host_.at(end.host);
    return paths.good == 0 && paths.bad > 1;
  }

  double latency_;
  double bandwidth_;
  double fastest_link_ = 0;
  std::map<std::string, Paths> by_host_;
};

}  // namespace

std::vector<std::byte> encode(const std::vector<PathResult>& results) {
  dss::Buffer buffer;
  for (const auto& [from, to, transport, latency, bandwidth, failure] : results) {
    pack_end(buffer, from);
    pack_end(buffer, to);
    buffer.pack(transport).pack(latency * nanoseconds).pack(bandwidth).pack(failure);
  }
  return {buffer.bytes().begin(), buffer.bytes().end()};
}

std::vector<PathResult> decode(std::span<const std::byte> bytes) {
  std::vector<PathResult> results;
  for (dss::Buffer buffer(bytes); buffer.unread() > 0;) {
    results.push_back({unpack_end(buffer), unpack_end(buffer), buffer.unpack<std::string>(),
                       buffer.unpack<double>() / nanoseconds, buffer.unpack<double>(),
                       buffer.unpack<std::string>()});
  }
  return results;
}

std::vector<std::string> write_table(const std::vector<PathResult>& results) {
  using Row = std::array<std::string, 7>;
  std::vector<Row> rows{{"from", "adapter", "to", "adapter", "transport", "latency", "bandwidth"}};
  for (const auto& [from, to, transport, latency, bandwidth, failure] : results) {
    const bool works = failure.empty();
    rows.push_back({from.host, from.adapter, to.host, to.adapter, transport,
                    works ? as_time(latency) : "", works ? as_rate(bandwidth) : ""});
  }
  std::vector<std::string> lines(rows.size());
  for (std::size_t column = 0; column < Row().size(); ++column) {
    std::size_t width = 0;
    for (const Row& row : rows) width = std::max(width, row.at(column).size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      const std::string cell = rows[i].at(column).empty() ? "-" : rows[i].at(column);
      lines[i] += column < 5 ? text("{:<{}}  ", cell, width) : text("{:>{}}", cell, width + 2);
    }
  }
  return lines;
}

std::vector<std::string> find_faults(const std::vector<PathResult>& results) {
  const Judge judge(results);
  std::vector<std::string> lines;
  for (const PathResult& result : results) {
    const bool broken = !result.failure.empty();
    const std::string fault = broken ? result.failure : judge.symptom(result);
    if (fault.empty()) continue;
    const std::string causes = judge.causes(result);
    lines.push_back(text("{}: {} (rank {}) to {} (rank {}): {}{}", broken ? "broken" : "slow",
                         result.from.host, result.from.rank, result.to.host, result.to.rank, fault,
                         causes.empty() && !broken
                             ? "; the hosts show no cause, so look for other load or at the switch"
                             : causes));
  }
  return lines;
}

}  // namespace weft::cluster
