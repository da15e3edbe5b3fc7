#include "core/check/window_origin.hpp"

#include <algorithm>

#include "datatypes/runs.hpp"

namespace weft::check {
namespace {

constexpr std::size_t slot_of(Ending ending) { return static_cast<std::size_t>(ending); }

// The routes to one rank, or to all.
template <class Map>
auto routes_to(Map& routes, std::optional<int> rank) {
  return rank ? std::ranges::subrange(routes.lower_bound(*rank), routes.upper_bound(*rank))
              : std::ranges::subrange(routes.begin(), routes.end());
}

}  // namespace

void WindowOrigin::lock(std::optional<int> rank, Lock lock) {
  (rank ? locks_[*rank] : all_locked_.emplace()) = lock;
}

void WindowOrigin::unlock(std::optional<int> rank) {
  rank ? void(locks_.erase(*rank)) : all_locked_.reset();
}

const WindowOrigin::Lock* WindowOrigin::lock_on(int rank) const {
  if (all_locked_) return &*all_locked_;
  const auto found = locks_.find(rank);
  return found != locks_.end() ? &found->second : nullptr;
}

void WindowOrigin::start(const Group& targets, Place place, bool no_check) {
  started_ = true;
  for (int member = 0; member < targets.size(); ++member) {
    routes_[peers_->rank_of(targets.peer(member))];
    mailbox_.send(targets.peer(member), StartNote{id_, place, no_check});
  }
}

void WindowOrigin::tell(int rank, AccessNote note, std::span<const Interval> runs) {
  note.window = id_;
  note.number = next_number_++;
  routes_[rank].issued[slot_of(note.ending)] = next_number_;
  mailbox_.send((*peers_)[rank], note, tail_of(runs));
}

void WindowOrigin::access(const rma::Place& target, AccessNote note, Ref<BufferUse> buffers) {
  Route& route = routes_[target.rank];
  if (route.buffers.size() < most_buffers) route.buffers.push_back(std::move(buffers));
  if (const Lock* lock = lock_on(target.rank)) {
    note.exclusive = lock->exclusive;
    note.no_check = lock->no_check;
    // To the target, a lock is an access to a byte before its window.
    if (route.issued[slot_of(Ending::unlock)] <= route.ended[slot_of(Ending::unlock)]) {
      tell(target.rank,
           {.window = id_,
            .number = 0,
            .place = lock->place,
            .effect = Effect::lock,
            .ending = Ending::unlock,
            .exclusive = lock->exclusive,
            .no_check = lock->no_check},
           std::array{Interval{-1, 0}});
    }
  } else {
    note.ending = Ending::active_epoch;
    open_access_ = note.place;
  }

  std::array<Run, AccessNote::most_runs> room;
  std::vector<Interval> runs;
  const Count bytes = packed_size(target.count, target.type);
  if (bytes == 0) return;
  for (const Run& run : list_runs(target.type, 0, bytes, room))
    runs.push_back({run.displacement, run.end()});
  note.displacement = target.displacement;
  tell(target.rank, note, runs);
  // Notes that a target has no room for wait in this process.
  if (++accesses_ % most_unanswered == 0) await_targets();
}

void WindowOrigin::end_buffers(Route& route, Place place) {
  for (const Ref<BufferUse>& buffers : std::exchange(route.buffers, {})) {
    buffers->verify(place);
    buffers->end();
  }
}

bool WindowOrigin::has_passive_accesses(std::optional<int> rank) const {
  return std::ranges::any_of(routes_to(routes_, rank), [&](const auto& entry) {
    return lock_on(entry.first) != nullptr && !entry.second.buffers.empty();
  });
}

void WindowOrigin::flush(std::optional<int> rank, Ending ending, Place place) {
  for (auto& [target, route] : routes_to(routes_, rank)) {
    if (lock_on(target) == nullptr) continue;
    end_buffers(route, place);
    bool had_open = false;
    for (std::size_t slot = 0; slot <= slot_of(ending); ++slot) {
      had_open |= route.issued[slot] > route.ended[slot];
      route.ended[slot] = next_number_;
    }
    if (had_open) mailbox_.send((*peers_)[target], CompletionNote{id_, ending});
  }
}

void WindowOrigin::end_epoch(Place place) {
  for (auto& [target, route] : std::exchange(routes_, {})) end_buffers(route, place);
  started_ = false;
  open_access_.reset();
}

void WindowOrigin::await_targets() {
  std::vector<PeerId> targets;
  for (const auto& [target, route] : routes_) targets.push_back((*peers_)[target]);
  mailbox_.flush(targets);
}

bool WindowOrigin::is_open(PeerId target, const QuestionNote& question) const {
  const auto route = routes_.find(peers_->rank_of(target));
  if (route == routes_.end()) return false;
  const std::size_t slot = slot_of(question.ending);
  return question.number >= route->second.ended[slot] &&
         question.number < route->second.issued[slot];
}

}  // namespace weft::check
