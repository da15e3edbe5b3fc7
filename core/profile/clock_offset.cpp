#include "core/profile/clock_offset.hpp"

#include "core/p2p/protocol/engine_config.hpp"
#include "core/p2p/request/receive.hpp"
#include "core/p2p/request/send.hpp"

namespace weft::profile {
namespace {

constexpr int round_trips = 16;

Nanos read_clock() { return std::chrono::nanoseconds(Clock::now().time_since_epoch()).count(); }

ClockOffset ask_rank_zero(const Team& job, int tag) {
  ClockOffset best;
  Nanos shortest = std::numeric_limits<Nanos>::max();
  Nanos theirs = 0;
  const Data reading = raw_bytes(&theirs, sizeof theirs);
  receive(job, 0, tag, reading);
  for (int trip = 0; trip < round_trips; ++trip) {
    const Nanos asked = read_clock();
    send(job, 0, tag, {});
    receive(job, 0, tag, reading);
    const Nanos duration = read_clock() - asked;
    if (duration >= shortest) continue;
    shortest = duration;
    best.at = asked + (duration / 2);
    best.offset = theirs - best.at;
  }
  return best;
}

// The first message gives the host its turn.
void answer_host(const Team& job, int tag, int leader) {
  for (int trip = 0; trip <= round_trips; ++trip) {
    if (trip > 0) receive(job, leader, tag, {});
    const Nanos reading = read_clock();
    send(job, leader, tag, raw_bytes(&reading, sizeof reading));
  }
}

}  // namespace

ClockOffset measure_clock_offset(const Team& job, int tag, const HostMap& hosts) {
  ClockOffset offset;
  const std::span<const int> neighbours = hosts.ranks_of(hosts.host_of(job.rank()));
  if (job.rank() == 0) {
    for (const int leader : hosts.first_ranks().subspan(1)) answer_host(job, tag, leader);
  } else if (job.rank() == neighbours.front()) {
    offset = ask_rank_zero(job, tag);
    for (const int rank : neighbours.subspan(1))
      send(job, rank, tag, raw_bytes(&offset, sizeof offset));
  } else if (neighbours.front() != 0) {
    receive(job, neighbours.front(), tag, raw_bytes(&offset, sizeof offset));
  }
  return offset;
}

}  // namespace weft::profile
