#include "core/check/buffers.hpp"

#include <algorithm>

#include "datatypes/runs.hpp"

namespace weft::check {
namespace {

constexpr std::size_t most_shapes = 1024;
constexpr std::size_t most_runs_in_shapes = 4 * Buffers::most_runs;

Count address_of(const Data& data) { return reinterpret_cast<std::intptr_t>(data.base); }

// Both lists are sorted, and `shift` is added to the first.
bool runs_meet(std::span<const Interval> one, Count shift, std::span<const Interval> other) {
  while (!one.empty() && !other.empty()) {
    const Count begin = one.front().begin + shift;
    other = {std::ranges::partition_point(other, [&](Interval run) { return run.end <= begin; }),
             other.end()};
    if (!other.empty() && other.front().begin < one.front().end + shift) return true;
    one = one.subspan(1);
    std::swap(one, other);
    shift = -shift;
  }
  return false;
}

const char* verb_for(Access access) { return access == Access::read ? "reads" : "writes"; }

}  // namespace

std::shared_ptr<const Buffers::Shape> Buffers::shape_of(const Data& data) {
  if (data.layout == nullptr) return std::make_shared<Shape>(Shape{nullptr, {{0, data.bytes}}});
  const std::pair key(data.layout, data.bytes);
  if (const auto known = shapes_.find(key); known != shapes_.end()) return known->second;

  std::vector<Interval> runs;
  std::array<Run, 256> room;
  for (Count done = 0; done < data.bytes && runs.size() < most_runs;) {
    for (const Run& run : list_runs(*data.layout, done, data.bytes - done, room)) {
      runs.push_back({run.displacement, run.end()});
      done += run.length;
    }
  }
  if (!std::ranges::is_sorted(runs, {}, &Interval::begin))
    std::ranges::sort(runs, {}, &Interval::begin);
  const auto shape = std::make_shared<Shape>(Shape{data.layout, {}});
  for (const Interval& run : runs) {
    if (shape->runs.empty() || run.begin > shape->runs.back().end) {
      shape->runs.push_back(run);
      continue;
    }
    Count& end = shape->runs.back().end;
    shape->overlaps_itself |= run.begin < end;
    end = std::max(end, run.end);
  }

  if (shapes_.size() == most_shapes || runs_in_shapes_ > most_runs_in_shapes) {
    shapes_.clear();
    runs_in_shapes_ = 0;
  }
  runs_in_shapes_ += shape->runs.size();
  return shapes_[key] = shape;
}

bool Buffers::overlap(const Data& one, const Data& other) {
  const auto first = shape_of(one);
  return runs_meet(first->runs, address_of(one) - address_of(other), shape_of(other)->runs);
}

Buffer* Buffers::find_conflict(const Data& data, Access access) {
  Buffer* found = nullptr;
  int compared = 0;
  const auto look = [&](const auto& entry) {
    if (overlap(data, entry.value->data)) found = entry.value;
    return found == nullptr && ++compared < most_neighbours;
  };
  const Interval bounds = bounds_of(data);
  written_.each_overlapping(bounds, look);
  if (found == nullptr && access == Access::write) read_.each_overlapping(bounds, look);
  return found;
}

// A type may join objects that have holes between them.
bool Buffers::is_all_mapped(const Buffer& buffer) {
  if (is_mapped(buffer.bounds)) return true;
  const Count base = address_of(buffer.data);
  Count checked_up_to = INT64_MIN;
  constexpr Count smallest_page = 4096;
  return std::ranges::all_of(shape_of(buffer.data)->runs, [&](Interval run) {
    if (base + run.end <= checked_up_to) return true;
    checked_up_to = (base + run.end + smallest_page - 1) & -smallest_page;
    return is_mapped({base + run.begin, base + run.end});
  });
}

void BufferUse::add(const Data& data, Access access) {
  if (data.bytes > 0) buffers_.emplace_back(*this, data, data.layout, access, bounds_of(data));
}

bool BufferUse::check_mapping(const Buffer& buffer) {
  if (all_.is_all_mapped(buffer)) return true;
  // A message that is shorter than its receive may stay within what is mapped.
  const Count first = buffer.bounds.begin;
  const bool fatal = buffer.access == Access::read || !is_mapped({first, first + 1});
  all_.reporter_.add({Mistake::unmapped_buffer, place_, place_,
                      text("\1 {} {} bytes from address {:#x} on, which are not all mapped",
                           verb_for(buffer.access), buffer.data.bytes, first),
                      fatal});
  return false;
}

void BufferUse::check_overlap(Buffer& buffer) {
  Reporter& reporter = all_.reporter_;
  if (buffer.access == Access::write && buffer.layout &&
      all_.shape_of(buffer.data)->overlaps_itself) {
    reporter.add(Mistake::buffer_overlap, place_, place_,
                 "\1 receives with a datatype that names some bytes twice");
    excuse();
  }
  const Buffer* other = all_.find_conflict(buffer.data, buffer.access);
  if (other == nullptr) return;
  excuse();
  other->use.excuse();
  if (&other->use != this) {
    reporter.add(Mistake::buffer_overlap, place_, other->use.place_,
                 "\1 {} a buffer that overlaps one which \2 {}, before that has completed",
                 verb_for(buffer.access), verb_for(other->access));
  } else if (other->access == buffer.access) {
    reporter.add(Mistake::buffer_overlap, place_, place_, "\1 receives into blocks that overlap");
  } else {
    reporter.add(Mistake::buffer_overlap, place_, place_,
                 "the buffers that \1 reads and writes overlap");
  }
}

bool BufferUse::begin() {
  end();
  excused_ = false;
  for (Buffer& buffer : buffers_) {
    if (!check_mapping(buffer)) {
      excuse();
      continue;
    }
    check_overlap(buffer);
    all_.on_use(buffer);
    buffer.position = all_.index(buffer.access).add(buffer.bounds, &buffer);
  }
  return !excused_;
}

void BufferUse::watch(Access access) {
  for (Buffer& buffer : buffers_) {
    if (buffer.access != access || !buffer.position || excused_) continue;
    // A receive buffer is often far longer than its message.
    Data watched = buffer.data;
    if (access == Access::write) watched.bytes = std::min(watched.bytes, Snapshot::longest_copy);
    buffer.snapshot.emplace(all_.copies, watched);
  }
}

void BufferUse::look_for_changes(Access access) {
  for (Buffer& buffer : buffers_) {
    if (buffer.access != access || !buffer.snapshot) continue;
    if (!excused_ && buffer.snapshot->has_changed()) {
      excuse();
      changed_ = access;
    }
    buffer.snapshot.reset();
  }
}

void BufferUse::verify(Place now) {
  look_for_changes(Access::read);
  look_for_changes(Access::write);
  if (!changed_) return;
  all_.reporter_.add(Mistake::buffer_changed, place_, now,
                     "the {} buffer of \1 was changed before \2 completed the operation",
                     std::exchange(changed_, {}) == Access::read ? "send" : "receive");
}

void BufferUse::end() {
  for (Buffer& buffer : buffers_) {
    if (buffer.position) all_.index(buffer.access).remove(*buffer.position);
    buffer.position.reset();
    buffer.snapshot.reset();
  }
}

Count BufferUse::make_stand_in() {
  Interval bounds{INT64_MAX, INT64_MIN};
  for (const Buffer& buffer : buffers_) {
    if (buffer.access == Access::read) continue;
    bounds = {std::min(bounds.begin, buffer.bounds.begin), std::max(bounds.end, buffer.bounds.end)};
  }
  if (bounds.begin > bounds.end || !is_mapped(bounds)) return 0;
  constexpr Count alignment = 64;
  all_.copies.make(stand_in_, bounds.length() + alignment);
  if (!stand_in_) return 0;
  return shift_ = (address_of(stand_in_->data()) - bounds.begin + alignment - 1) & -alignment;
}

Data BufferUse::stand_in_for(const Buffer& buffer) const {
  return {displace(buffer.data.base, shift_), buffer.data.bytes, buffer.data.layout};
}

void BufferUse::fill_stand_in() const {
  for (const Buffer& buffer : buffers_) {
    if (has_stand_in() && buffer.access == Access::write)
      copy(buffer.data, stand_in_for(buffer), buffer.data.bytes);
  }
}

void BufferUse::empty_stand_in() const {
  for (const Buffer& buffer : buffers_) {
    if (has_stand_in() && buffer.access == Access::write)
      copy(stand_in_for(buffer), buffer.data, buffer.data.bytes);
  }
}

}  // namespace weft::check
