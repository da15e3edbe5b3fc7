#include "tools/info/cluster_report.hpp"

#include <catch2/catch.hpp>

namespace weft::cluster {
namespace {

std::vector<PathResult> healthy_ring() {
  const auto end = [](int host) {
    return End{host, "n" + std::to_string(host), "ib0", 25e9, 4096};
  };
  std::vector<PathResult> ring(6);
  for (int host = 0; host < 6; ++host)
    ring[host] = {end(host), end((host + 1) % 6), "ofi", 1.25e-6, 22e9 + host * 1e8};
  return ring;
}

TEST_CASE("paths are judged against the others, and a host at fault is named") {
  std::vector<PathResult> ring = decode(encode(healthy_ring()));
  CHECK(find_faults(ring).empty());

  ring[1].to.link_speed = ring[2].from.link_speed = 7e9;
  ring[1].bandwidth = ring[2].bandwidth = 6e9;
  ring[4].latency = 9e-6;
  const std::string cause =
      ": 6000.0 MB/s, where the median is 22300.0 MB/s; ib0 of n2 has a link of 7000.0 MB/s, and "
      "others 25000.0 MB/s; every path of n2 is slow or broken";
  const std::vector<std::string> faults = find_faults(ring);
  REQUIRE(faults.size() == 3);
  CHECK(faults[0] == "slow: n1 (rank 1) to n2 (rank 2)" + cause);
  CHECK(faults[1] == "slow: n2 (rank 2) to n3 (rank 3)" + cause);
  CHECK(faults[2].starts_with("slow: n4 (rank 4) to n5 (rank 5): 9.0 us, where the median is 1."));
}

}  // namespace
}  // namespace weft::cluster
