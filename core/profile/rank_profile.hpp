#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "core/watch/call_sites.hpp"

// What one rank has measured. The small structures travel as bytes, and so have no padding.
namespace weft::profile {

// A span of time, or a time since the rank's start.
using Nanos = std::int64_t;

inline double in_seconds(Nanos time) { return static_cast<double>(time) * 1e-9; }

struct SiteTotals {
  SiteTotals& operator+=(const SiteTotals& more) {
    calls += more.calls;
    vain_polls += more.vain_polls;
    time += more.time;
    waiting += more.waiting;
    return *this;
  }
  Nanos transfer() const { return time - waiting; }

  std::int64_t calls = 0;
  std::int64_t vain_polls = 0;
  Nanos time = 0;
  Nanos waiting = 0;
};

// The waiting at a site that ended with one rank's message or receive.
struct WaitForPeer {
  SiteId site;
  int rank;
  Nanos waiting;
};

// Names the members of a communicator, window or file, alike on all of them.
using GroupKey = std::uint64_t;

// Sums over some collective operations. Ranks with equal `operations` have summed the same ones, so
// their mean times tell who comes last, whatever the algorithm and with no message.
struct ArrivalSums {
  std::int64_t count = 0;
  std::uint64_t operations = 0;
  double entered = 0;
  double left = 0;
  Nanos waiting = 0;
};

// One site's collective operations on one group.
struct Arrivals {
  GroupKey group = 0;
  SiteId site = CallSites::unknown;
  int members = 0;
  // Now, one operation ago, and at the last two powers of two: a job that is cut short has ranks
  // at different operations.
  std::array<ArrivalSums, 4> sums{};
};

struct GroupProgress {
  GroupKey group;
  std::int64_t entered;  // collective operations
};

// A collective operation that a thread was in when the job was cut short.
struct UnfinishedCollective {
  GroupKey group;
  std::int64_t number;
  Nanos waiting;
  std::int64_t site;
};

// The program's point-to-point messages to one rank.
struct SentTotals {
  std::int64_t rank = 0;
  std::int64_t messages = 0;
  std::int64_t bytes = 0;
};

struct TraceEvent {
  enum class Kind : std::uint16_t { call, request, send, receive, pause };
  static constexpr std::uint32_t unnumbered = UINT32_MAX;

  Kind kind = Kind::call;
  std::uint16_t thread = 0;
  SiteId site = CallSites::unknown;
  Nanos start = 0;  // of a receive: when it was posted
  Nanos end = 0;
  Nanos waiting = 0;
  std::int64_t amount = 0;            // a message's bytes, or the polls that a call stands for
  std::uint32_t name = 0;             // of a call's communicator, window or file, in `names`
  std::uint32_t number = unnumbered;  // of a message, among those of its envelope
  int peer = -1;                      // a message's other end, or the rank that a call waited for
  int tag = 0;
  std::uint64_t context = 0;  // the receiver's
};

// A reading of this rank's clock, and what to add for rank 0's.
struct ClockOffset {
  Nanos at = 0;
  Nanos offset = 0;
};

struct RankProfile {
  // Messages of 0 bytes, of 1, of 2 or 3, of 4 to 7, and so on.
  using SizeHistogram = std::array<std::int64_t, 64>;

  std::vector<std::byte> encode() const;
  static RankProfile decode(std::span<const std::byte> bytes);

  // On rank 0's clock.
  Nanos aligned(Nanos time) const;
  SiteTotals total() const;

  struct Header {
    int rank = 0;
    int job_size = 1;
    Nanos origin = 0;  // the clock's reading at the start
    ClockOffset first_offset{};
    ClockOffset last_offset{};
    Nanos end = 0;
    Nanos measured = 0;  // summed over the threads that call MPI, and without pauses
    Nanos paused = 0;
    std::int64_t dropped_events = 0;
    Nanos first_drop = 0;
    std::int64_t dropped_pairs = 0;
    SizeHistogram sizes{};
  } header;
  std::string host;
  std::vector<CallSite> sites;  // by SiteId, like the next
  std::vector<SiteTotals> totals;
  std::vector<WaitForPeer> waits;
  std::vector<Arrivals> arrivals;
  std::vector<GroupProgress> groups;
  std::vector<UnfinishedCollective> unfinished;
  std::vector<SentTotals> sent;
  std::vector<std::string> names;
  std::vector<TraceEvent> events;
};

}  // namespace weft::profile
