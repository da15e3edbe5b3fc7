#pragma once

#include <array>
#include <optional>
#include <vector>

#include "core/coll/hosts.hpp"
#include "core/coll/shm/provider.hpp"
#include "core/coll/tags.hpp"
#include "core/p2p/match/team.hpp"

namespace weft::coll {

enum class Form : std::uint8_t { blocking, non_blocking, persistent };

// What the collectives of one team keep from call to call.
class TeamState {
 public:
  TeamState(const TeamState&) = delete;
  TeamState& operator=(const TeamState&) = delete;

  bool inter() const { return local_ != this; }
  // Reaches the remote group on an intercommunicator.
  const Team& team() const { return team_; }
  // That of this process's own group.
  TeamState& local() { return *local_; }

  static constexpr std::uint32_t tags_in_range = std::uint32_t{1} << 29;

  // Members start collectives in one order, so a running number keeps concurrent ones apart. Each
  // form counts in a range of its own: a persistent operation keeps its tag for life, and programs
  // that ran on MPICH may start a non-blocking one before a barrier here and after it there.
  int next_tag(Form form) {
    const int tag = coming_tag(form);
    skip_tags(form, 1);
    return tag;
  }
  int coming_tag(Form form) const {
    const auto range = static_cast<std::uint32_t>(form);
    return static_cast<int>(range * tags_in_range + started_[range] % tags_in_range);
  }
  void skip_tags(Form form, std::uint32_t count) {
    started_[static_cast<std::size_t>(form)] += count;
  }

  // The lap of the coming non-blocking tag.
  TagLap& coming_lap() {
    const std::uint64_t number = started(Form::non_blocking) / tags_in_range;
    if (!lap_ || lap_->number() != number) [[unlikely]]
      lap_ = make_ref<TagLap>(number, lap_.get());
    return *lap_;
  }
  std::uint64_t started(Form form) const { return started_[static_cast<std::size_t>(form)]; }

  const Spread& spread() {
    if (!spread_) [[unlikely]]
      provider_.place(spread_.emplace(Spread::of(team_)));
    return *spread_;
  }
  // It offers nothing before the first call of `spread`.
  shm::Provider& provider() { return provider_; }

  SelfUnlinkingList<ReservedTag> reserved_tags;
  std::vector<int> reserved_at_wrap;  // by any member; sorted

 protected:
  explicit TeamState(Team team) : team_(std::move(team)) {}
  ~TeamState() = default;

  TeamState* local_ = this;

 private:
  Team team_;
  std::array<std::uint64_t, 3> started_{};  // by form
  Ref<TagLap> lap_;
  std::optional<Spread> spread_;
  shm::Provider provider_{team_};
};

}  // namespace weft::coll
