#include "core/profile/trace_log.hpp"

#include <utility>

namespace weft::profile {

TraceEvent* TraceLog::add(const TraceEvent& event) {
  if (has_room()) return &events_.emplace_back(event);
  if (capacity_ > 0 && dropped_++ == 0) first_drop_ = event.end;
  return nullptr;
}

std::uint32_t TraceLog::count_message(const TraceEvent& message, int step) {
  const std::tuple envelope(message.kind, message.peer, message.context, message.tag);
  // Messages are also counted while MPI_Pcontrol keeps the log from filling.
  if (!has_room() || (messages_.size() >= capacity_ && !messages_.contains(envelope)))
    return TraceEvent::unnumbered;
  std::uint32_t& count = messages_[envelope];
  return std::exchange(count, count + step);
}

std::uint32_t TraceLog::number_name(std::string_view name) {
  if (!has_room()) return 0;
  if (const auto found = names_.find(name); found != names_.end()) return found->second;
  if (names_.size() > most_names) return 0;
  return names_.emplace(name, static_cast<std::uint32_t>(names_.size())).first->second;
}

void TraceLog::copy_to(RankProfile& profile) const {
  profile.events.assign(events_.begin(), events_.end());
  profile.header.dropped_events = dropped_;
  profile.header.first_drop = first_drop_;
  profile.names.resize(names_.size());
  for (const auto& [name, number] : names_) profile.names[number] = name;
}

}  // namespace weft::profile
