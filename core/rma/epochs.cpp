#include "core/p2p/match/unexpected_message.hpp"
#include "core/p2p/request/probe.hpp"
#include "core/rma/client.hpp"
#include "core/rma/win.hpp"

namespace weft {

// `needed` names the call whose epoch should be open; null says that none should be.
void Win::fail_epoch(const char* needed) const {
  if (needed != nullptr) fail(ErrorClass::rma_sync, "no epoch of {} is open", needed);
  static constexpr std::array openers{"", "MPI_Win_fence", "MPI_Win_start", "MPI_Win_lock",
                                      "MPI_Win_lock_all"};
  fail(ErrorClass::rma_sync, "the epoch that {} began is still open",
       openers.at(static_cast<std::size_t>(epoch_)));
}

// A fence has begun an epoch only if an operation follows it.
void Win::begin_epoch(Epoch epoch) {
  if (epoch_ > Epoch::fence || (epoch_ == Epoch::fence && accessed_)) fail_epoch(nullptr);
  epoch_ = epoch;
  all_open_ = epoch == Epoch::lock_all;
}

std::vector<int> Win::ranks_of(const Group& group) const {
  std::vector<int> ranks;
  for (int member = 0; member < group.size(); ++member) {
    ranks.push_back(group_->rank_of(group.peer(member)));
    if (ranks.back() == undefined) {
      fail(ErrorClass::group, "rank {} of the group is not in the window's group", member);
    }
  }
  return ranks;
}

void Win::finish_operations() {
  if (client_) client_->settle(std::nullopt, rma::Client::Goal::remote);
  rma::fence_all();
}

// Comes last in a call, which has then done its part for the other ranks.
void Win::report_failure() {
  if (client_) client_->report_failure();
}

void Win::fence(bool opens_epoch) {
  if (epoch_ > Epoch::fence) fail_epoch(nullptr);
  finish_operations();
  comm_->collectives().barrier();
  rma::fence_epoch();
  epoch_ = opens_epoch ? Epoch::fence : Epoch::none;
  all_open_ = opens_epoch;
  accessed_ = false;
  report_failure();
}

// The notices are sent even under MPI_MODE_NOCHECK, where they cost the origin no wait.
void Win::post(const Group& origins) {
  if (posted_) fail(ErrorClass::rma_sync, "the epoch that MPI_Win_post began is still open");
  const std::vector<int> ranks = ranks_of(origins);
  posted_ = ranks;
  rma::fence_epoch();
  for (const int rank : ranks) send(comm_->team(), rank, rma::post_tag, {});
}

void Win::start(const Group& targets) {
  std::vector<int> ranks = ranks_of(targets);
  begin_epoch(Epoch::start);
  started_ = std::move(ranks);
  for (const int rank : started_) {
    receive(comm_->team(), rank, rma::post_tag, {});
    targets_[rank].open = true;
  }
  rma::fence_epoch();
}

void Win::complete() {
  if (epoch_ != Epoch::start) fail_epoch("MPI_Win_start");
  finish_operations();
  for (const int rank : started_) {
    targets_[rank].open = false;
    send(comm_->team(), rank, rma::complete_tag, {});
  }
  epoch_ = Epoch::none;
  report_failure();
}

bool Win::end_exposure(bool waits) {
  if (!posted_) fail_epoch("MPI_Win_post");
  for (std::vector<int>& origins = *posted_; !origins.empty(); origins.pop_back()) {
    if (!waits && try_probe(comm_->team(), origins.back(), rma::complete_tag) == nullptr)
      return false;
    receive(comm_->team(), origins.back(), rma::complete_tag, {});
  }
  rma::fence_epoch();
  posted_.reset();
  return true;
}

void Win::lock(int rank, rma::LockType type, bool checked) {
  if (rank == proc_null) return;
  Target& target = targets_[rank];
  if (epoch_ != Epoch::lock) begin_epoch(Epoch::lock);
  if (target.open) fail(ErrorClass::rma_sync, "this process has already locked rank {}", rank);
  target.open = true;
  ++locked_;
  if (!checked) return rma::fence_epoch();
  if (client_) return client_->lock(rank, type);
  segment_.locks[rank].epoch.lock(comm_->engine(), type);
  target.held = type;
}

void Win::unlock(int rank) {
  if (rank == proc_null) return;
  Target& target = targets_[rank];
  if (epoch_ != Epoch::lock || !target.open) {
    fail(ErrorClass::rma_sync, "MPI_Win_lock has not locked rank {}", rank);
  }
  if (client_) client_->settle(rank, rma::Client::Goal::unlocked);
  if (target.held) {
    segment_.locks[rank].epoch.unlock(*target.held);
    rma::fence_all_after_atomic();
  } else {
    rma::fence_all();
  }
  target.held.reset();
  target.open = false;
  if (--locked_ == 0) epoch_ = Epoch::none;
  breathe();
  report_failure();
}

void Win::lock_all(bool checked) {
  begin_epoch(Epoch::lock_all);
  if (!checked) return rma::fence_epoch();
  if (client_) {
    // The program may load and store in its own window as soon as this returns.
    client_->lock(rank_, rma::LockType::shared);
    client_->lock_on_demand();
  } else {
    rma::lock_all(comm_->engine(), segment_.locks);
    all_held_ = true;
  }
}

void Win::unlock_all() {
  if (epoch_ != Epoch::lock_all) fail_epoch("MPI_Win_lock_all");
  if (client_) client_->settle(std::nullopt, rma::Client::Goal::unlocked);
  rma::fence_all();
  if (std::exchange(all_held_, false)) {
    for (rma::Locks& locks : segment_.locks) locks.epoch.unlock(rma::LockType::shared);
  }
  epoch_ = Epoch::none;
  all_open_ = false;
  breathe();
  report_failure();
}

void Win::flush_commands(std::optional<int> rank, bool local) {
  if (!client_->settle(rank, local ? rma::Client::Goal::local : rma::Client::Goal::remote))
    breathe();
  report_failure();
}

void Win::sync() {
  rma::fence_all();
  // The program may be waiting for a command that is yet to be carried out.
  client_ ? poll(comm_->engine()) : breathe();
}

}  // namespace weft
