#pragma once

#include "core/check/buffers.hpp"
#include "core/check/window_access.hpp"
#include "core/rma/win.hpp"

namespace weft::check {

// A window as its origin sees it: the epochs that are open, and the accesses and their buffers.
class WindowOrigin {
 public:
  // The buffers of later accesses to one target are not watched until some complete.
  static constexpr std::size_t most_buffers = 1 << 16;
  static constexpr std::uint64_t most_unanswered = 1 << 14;

  WindowOrigin(Mailbox& mailbox, std::uint64_t id, Ref<const PeerList> peers)
      : mailbox_(mailbox), id_(id), peers_(std::move(peers)) {}

  struct Lock {
    Place place;
    bool exclusive;
    bool no_check;
  };
  // No rank means all of them. Each of these follows a call that has succeeded.
  void lock(std::optional<int> rank, Lock lock);
  void unlock(std::optional<int> rank);
  void start(const Group& targets, Place place, bool no_check);
  void access(const rma::Place& target, AccessNote note, Ref<BufferUse> buffers);

  // These come before their calls, so that an access counts as open only while it surely is.
  void flush(std::optional<int> rank, Ending ending, Place place);
  void end_epoch(Place place);
  // Waits until the targets know of all accesses.
  void await_targets();

  bool has_passive_accesses(std::optional<int> rank) const;
  bool is_started() const { return started_; }
  bool is_in_epoch() const { return started_ || all_locked_ || !locks_.empty(); }
  const Lock* lock_on(int rank) const;
  // The latest access that no fence or MPI_Win_complete has ended.
  const std::optional<Place>& open_access() const { return open_access_; }
  bool is_open(PeerId target, const QuestionNote& question) const;

 private:
  struct Route {
    std::vector<Ref<BufferUse>> buffers;
    // By Ending: the number after the latest access, and the first that has not ended.
    std::array<std::uint64_t, ending_count> issued{};
    std::array<std::uint64_t, ending_count> ended{};
  };

  void tell(int rank, AccessNote note, std::span<const Interval> runs);
  static void end_buffers(Route& route, Place place);

  Mailbox& mailbox_;
  const std::uint64_t id_;
  const Ref<const PeerList> peers_;
  std::uint64_t next_number_ = 0;
  std::uint64_t accesses_ = 0;
  std::map<int, Route> routes_;
  std::map<int, Lock> locks_;
  std::optional<Lock> all_locked_;
  bool started_ = false;
  std::optional<Place> open_access_;
};

}  // namespace weft::check
