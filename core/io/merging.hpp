#pragma once

#include <cstdint>
#include <span>

#include "core/io/access.hpp"
#include "core/io/file_group.hpp"

// Whether a collective access is merged, or each rank moves its own data.
namespace weft::io {

inline constexpr Count nowhere = INT64_MAX;

// What a rank tells all others before each round.
struct Report {
  // Offsets: of the next byte, past the last, and of the first that this round must not reach.
  Count next = nowhere;
  Count end = 0;
  Count horizon = nowhere;
  Count bytes = 0;  // that are left
  std::int8_t wants_merging = 0;
  std::int8_t unordered = 0;
  std::int16_t maps_cheaply = 1;  // its runs share their pages with those of few other ranks
  std::int32_t failed = 0;
};

// Whether a look at the first few runs shows that this rank would gain nothing.
bool does_better_alone(const FileGroup& file_group, const Access& access);
// Fills in a report's wishes, from the mean length of the rank's next runs.
void state_wishes(const FileGroup& file_group, const Access& access, Count run, Report& report);
bool worth_merging(const Tuning& tuning, Direction direction, std::span<const Report> reports);

// Collective and blocking. The quick way for ranks on one host to find that none wants to merge.
bool all_do_better_alone(FileGroup& file_group, const Access& access);

}  // namespace weft::io
