#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

namespace weft::cluster {

// One end of a path between two hosts. What is not known is empty or 0.
struct End {
  int rank = 0;
  std::string host{};
  std::string adapter{};
  double link_speed = 0;  // in bytes a second
  int mtu = 0;
  bool oversubscribed = false;
};

// What a test of a path has found.
struct PathResult {
  End from{};
  End to{};
  std::string transport{};
  double latency = 0;    // in seconds, one way
  double bandwidth = 0;  // in bytes a second
  std::string failure{};
};

std::vector<std::byte> encode(const std::vector<PathResult>& results);
std::vector<PathResult> decode(std::span<const std::byte> bytes);

std::vector<std::string> write_table(const std::vector<PathResult>& results);
// A line for each path that is broken or slow, with the likely causes.
std::vector<std::string> find_faults(const std::vector<PathResult>& results);

}  // namespace weft::cluster
