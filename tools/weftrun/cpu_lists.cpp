#include "tools/weftrun/cpu_lists.hpp"

#include <array>

#include "core/base/words.hpp"
#include "core/runtime/cpus.hpp"

namespace weft::weftrun {

std::optional<std::vector<int>> parse_ranges(std::string_view list, int end) {
  std::vector<int> numbers;
  for (const std::string_view range : split(list, ',')) {
    const auto ends = split(trim(range), '-');
    if (ends.empty() || ends.size() > 2) return std::nullopt;
    const auto first = parse_integer(ends.front());
    const auto last = parse_integer(ends.back());
    if (!first || !last || *first > *last || *last >= end) return std::nullopt;
    for (auto number = *first; number <= *last; ++number)
      numbers.push_back(static_cast<int>(number));
    if (std::ssize(numbers) > end) return std::nullopt;
  }
  return numbers.empty() ? std::nullopt : std::optional(numbers);
}

std::optional<std::vector<SlotRange>> parse_slots(std::string_view list) {
  std::vector<SlotRange> ranges;
  for (const std::string_view group : split(list, ';')) {
    // What follows a comma continues the last field before it.
    SlotRange range;
    std::size_t depth = 1;
    for (const std::string_view piece : split(group, ',')) {
      const auto fields = split(piece, ':');
      if (fields.empty() || fields.size() > 3) return std::nullopt;
      if (fields.size() > 1) {
        range = {{}, {}, {}, true};
        depth = fields.size();
      }
      const std::array lists{&range.sockets, &range.cores, &range.threads};
      std::size_t level = range.by_socket ? depth - fields.size() : 1;
      for (const std::string_view field : fields) {
        const auto numbers =
            field == "*" ? std::vector<int>() : parse_ranges(field, CpuMask::max_cpus);
        if (!numbers) return std::nullopt;
        *lists.at(level++) = *numbers;
      }
      ranges.push_back(range);
    }
  }
  return ranges.empty() ? std::nullopt : std::optional(ranges);
}

}  // namespace weft::weftrun
