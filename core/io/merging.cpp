#include "core/io/merging.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "datatypes/builder.hpp"

namespace weft::io {
namespace {

// From this length on, a rank writes a run to a local file faster than it can pass it on.
constexpr Count long_run_on_one_host = Count{32} << 10;
// A round of merging takes as long as moving so many runs of so small a part of a local file.
constexpr std::size_t most_runs_alone = 256;
constexpr Count longest_span_alone = Count{64} << 10;
// So many ranks may each read, or touch in a mapping, the same page before merging is faster.
constexpr Count most_ranks_in_a_page = 4;
constexpr Count usual_page_size = 4096;

bool interleaved(std::span<const Report> unsorted) {
  std::vector<Report> reports(unsorted.begin(), unsorted.end());
  std::ranges::sort(reports, {}, &Report::next);
  return std::ranges::adjacent_find(reports, [](const Report& first, const Report& second) {
           return second.next < first.end;
         }) != reports.end();
}

// Whether a quarter of the range is nobody's, so that merged runs would be short too.
bool leaves_gaps(std::span<const Report> reports) {
  Wide bytes = 0;
  for (const Report& report : reports) bytes += report.bytes;
  const Count span = std::ranges::max(reports, {}, &Report::end).end -
                     std::ranges::min(reports, {}, &Report::next).next;
  return bytes <= span - span / 4;
}

}  // namespace

// A conversion may fail on one rank alone, and a merged access tells the others.
bool does_better_alone(const FileGroup& file_group, const Access& access) {
  if (access.left() == 0) return true;
  if (!file_group.on_one_host() || access.stream.converts()) return false;
  const std::optional<Run> span = access.span();
  if (!span || span->length == access.left()) return true;
  if (!access.storage->is_local()) return false;
  if (access.direction() == Direction::read) {
    return span->length <= longest_span_alone || file_group.size() <= most_ranks_in_a_page ||
           span->length / most_ranks_in_a_page <= access.left();
  }
  std::array<Run, most_runs_alone + 1> room;
  return span->length <= longest_span_alone &&
         access.view->runs(access.position(), access.left(), room).size() < room.size();
}

void state_wishes(const FileGroup& file_group, const Access& access, Count run, Report& report) {
  const bool on_one_host = file_group.on_one_host();
  report.wants_merging = run < (on_one_host ? long_run_on_one_host : file_group.tuning().window) &&
                         !does_better_alone(file_group, access);
  report.maps_cheaply =
      on_one_host && access.storage->is_local() && !access.stream.converts() &&
      (file_group.size() <= most_ranks_in_a_page || run >= usual_page_size / most_ranks_in_a_page);
}

bool worth_merging(const Tuning& tuning, Direction direction, std::span<const Report> reports) {
  if (std::ranges::any_of(reports, &Report::unordered)) return false;
  if (tuning.merging(direction) == Merging::enable) return true;
  if (std::ranges::all_of(reports, &Report::maps_cheaply) && leaves_gaps(reports)) return false;
  return std::ranges::any_of(reports, &Report::wants_merging) && interleaved(reports);
}

// No rank goes on before all have come, so this access follows the one before on every rank.
// The standard does not promise that, but programs that were written on MPICH have had it.
bool all_do_better_alone(FileGroup& file_group, const Access& access) {
  return file_group.on_one_host() &&
         file_group.tuning().merging(access.direction()) == Merging::automatic &&
         !file_group.any(!does_better_alone(file_group, access));
}

}  // namespace weft::io
