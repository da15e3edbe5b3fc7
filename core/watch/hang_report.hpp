#pragma once

#include <array>
#include <climits>
#include <cstddef>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "core/watch/call_site.hpp"

namespace weft {

enum class HangCause : std::uint8_t { deadlock, timeout };

// The ways of naming a peer that hold for all the ranks of a group.
struct PeerPattern {
  static constexpr int differs = INT_MIN;

  int in_communicator = differs;
  int in_job = differs;
  int offset = differs;     // from the rank itself, round the job
  bool renumbered = false;  // the communicator's numbers are not the job's
  bool incidental = false;  // a collective's algorithm has chosen it, so it sets no rank apart
};

// "waits for a message from {} with tag 7 on MPI_COMM_WORLD"
struct ReportLine {
  std::string text;
  std::optional<PeerPattern> peer{};  // takes the place of the first braces
};

// Ranks that are blocked in one call, and wait alike.
struct RankGroup {
  std::vector<int> ranks;  // in rising order
  int process = 0;         // of the first rank
  std::string host{};      // likewise; empty in a job on one host
  CallSite site{};
  std::vector<ReportLine> lines{};  // what they wait for, and what has come in vain
  bool varied = false;              // the lines hold only for the first rank
};

// A collective operation that some ranks wait in.
struct BlockedCollective {
  // Equal on all of its ranks: the communicator's first peer and its context there, and the tag.
  using Id = std::array<std::uint32_t, 3>;

  std::string communicator;
  int size = 0;
  std::map<std::string, std::vector<int>> ranks_by_call{};
};

// What some of a job's blocked ranks say about themselves.
struct HangReport {
  // So few ranks are listed one by one, each with its process.
  static constexpr int most_listed_apart = 4;
  // Past so many groups, the smallest ones that share a call site become one that is `varied`.
  static constexpr std::size_t most_groups = 12;

  void merge(HangReport other);
  std::size_t rank_count() const;

  std::vector<std::byte> encode() const;
  static HangReport decode(std::span<const std::byte> bytes);

  int job_size = 0;
  std::vector<RankGroup> groups{};
  std::map<BlockedCollective::Id, BlockedCollective> collectives{};
  std::vector<std::vector<std::byte>> attachments{};  // see HangMonitor
};

// Adds ranks to a list. Both are in rising order.
void add_ranks(std::vector<int>& ranks, const std::vector<int>& more);

}  // namespace weft
