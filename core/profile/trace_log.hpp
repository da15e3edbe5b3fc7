#pragma once

#include <deque>
#include <map>
#include <string_view>

#include "core/profile/rank_profile.hpp"

namespace weft::profile {

// One rank's trace. It keeps the first events, up to its capacity, and counts the rest.
class TraceLog {
 public:
  explicit TraceLog(std::size_t capacity) : capacity_(capacity) {}

  bool has_room() const { return events_.size() < capacity_; }
  // Null if it is dropped; otherwise it stays where it is.
  TraceEvent* add(const TraceEvent& event);

  // Counts a message among those with its envelope. MPI keeps these in order, so the two ends come
  // to the same number. `step` is -1 for a send that has been cancelled.
  std::uint32_t count_message(const TraceEvent& message, int step = 1);
  // 0 for no name, and for those past the limit.
  std::uint32_t number_name(std::string_view name);

  void copy_to(RankProfile& profile) const;

 private:
  static constexpr std::size_t most_names = 1024;

  std::size_t capacity_;
  std::deque<TraceEvent> events_;
  std::int64_t dropped_ = 0;
  Nanos first_drop_ = 0;
  std::map<std::tuple<TraceEvent::Kind, int, std::uint64_t, int>, std::uint32_t> messages_;
  std::map<std::string, std::uint32_t, std::less<>> names_{{"", 0}};
};

}  // namespace weft::profile
