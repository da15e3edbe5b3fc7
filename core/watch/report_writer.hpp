#pragma once

#include "core/watch/hang_report.hpp"

// The words of a hang report, whoever prints it.
namespace weft {

inline constexpr int status_timed_out = 124;  // as timeout(1) has it
inline constexpr int status_deadlock = 125;

inline constexpr const char* deadlock_headline =
    "deadlock: every rank is blocked in MPI, and no message is on its way";
inline constexpr const char* hold_notice =
    "the job is held for a debugger (gdb -p PROCESS); interrupt its launcher to end it";
std::string timeout_headline(std::int64_t seconds);

// What follows the headline: the mistakes that a deadlock's collectives show, and the blocked
// ranks.
std::vector<std::string> write_report(const HangReport& report, HangCause cause);

// "ranks 0-2,5". The ranks are in rising order; a long list is cut short.
std::string list_ranks(const std::vector<int>& ranks);
// The line for ranks that have not answered at a timeout. The process is the first one's, or 0.
std::string describe_unblocked(const std::vector<int>& ranks, int process);

}  // namespace weft
