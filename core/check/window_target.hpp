#pragma once

#include "core/check/buffers.hpp"
#include "core/check/window_access.hpp"
#include "core/check/window_origin.hpp"

namespace weft::check {

// Findings that hold only if some passive accesses are still open. Notes from two origins can
// overtake each other, so the target asks. If both say yes after it has heard of both, there was a
// moment when both were open, and nothing can have ordered them.
class Doubts {
 public:
  Doubts(Mailbox& mailbox, Reporter& reporter);
  void raise(Finding finding, std::initializer_list<const AccessNote*> accesses);

 private:
  Mailbox& mailbox_;
  Reporter& reporter_;
  std::uint64_t next_token_ = 0;
  std::map<std::uint64_t, std::pair<Finding, int>> open_;  // with the answers to come
};

// A window as its target sees it: the accesses that are open, which it compares with each other,
// with its own operations' buffers, and with what it has asserted.
class WindowTarget {
 public:
  // Further runs are compared with these, but not with each other.
  static constexpr std::size_t most_open_runs = 1 << 16;

  // `own` is this process's side as an origin.
  WindowTarget(Reporter& reporter, Buffers& buffers, Doubts& doubts, const WindowOrigin& own,
               const Win& win, Place maker);

  void hear(const AccessNote& note, std::span<const Interval> runs);
  void hear(PeerId from, const CompletionNote& note);
  void hear(const StartNote& note);
  void meet(Buffer& buffer);
  bool has_open_accesses() const { return !open_.empty(); }

  // A fence and MPI_Win_wait take all three steps, and MPI_Win_post the second.
  // `quiet` says that this process has communicated in no other way since the last `remember`.
  void end_exposure(bool quiet);
  void expose(Place place, Modes modes, bool quiet);
  void remember();

  bool is_posted = false;

 private:
  struct Open {
    AccessNote note;
    bool explained = false;  // a finding says why its bytes may change
  };
  using Index = IntervalIndex<Open>;

  bool compare(Open& old, const AccessNote& note);
  void compare(Open& access, Buffer& buffer);
  void remove(std::vector<Index::Position>& positions);

  Reporter& reporter_;
  Buffers& buffers_;
  Doubts& doubts_;
  const WindowOrigin& own_;
  const Place maker_;
  const int rank_;
  const rma::Extent extent_;
  const bool is_shared_;
  Index open_;
  std::map<PeerId, std::array<std::vector<Index::Position>, ending_count>> by_origin_;
  Place exposure_;
  Modes modes_;
  std::optional<Snapshot> contents_;
  bool written_ = false;  // by an origin, since the last synchronization began
};

}  // namespace weft::check
