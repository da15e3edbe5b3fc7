// The epochs of a passive target.

#include <algorithm>

#include "core/rma/client.hpp"
#include "core/rma/server.hpp"
#include "core/rma/win.hpp"

namespace weft {

// Follows each change of a lock, for the origins that wait in its target's queue.
inline void Win::nudge(int rank) {
  if (!targets_[rank].control->epoch.has_queue()) [[likely]]
    return;
  rank == rank_ ? server_->lock_queue().admit() : client_->signal(rank, rma::Verb::nudge);
}

void Win::acquire(int rank, rma::LockType type) {
  targets_[rank].control->epoch.lock(comm_->team(), type);
  nudge(rank);
}

void Win::release(int rank, rma::LockType type) {
  targets_[rank].control->epoch.unlock(type);
  nudge(rank);
}

// It holds no lock while it waits, so ranks that take several exclusive locks cannot deadlock with
// it.
void Win::acquire_all() {
  const auto give_back = [&](int rank) { release(rank, rma::LockType::shared); };
  for (auto awaited = lockable_.begin(); awaited != lockable_.end();) {
    acquire(*awaited, rma::LockType::shared);
    const auto busy = std::ranges::find_if(lockable_, [&](int rank) {
      return rank != *awaited && !targets_[rank].control->epoch.try_lock(rma::LockType::shared);
    });
    if (busy != lockable_.end()) {
      std::for_each(lockable_.begin(), busy, give_back);
      if (awaited > busy) give_back(*awaited);
    }
    awaited = busy;
  }
}

void Win::lock(int rank, rma::LockType type, bool checked) {
  if (rank == proc_null) return;
  Target& target = targets_[rank];
  if (epoch_ != Epoch::lock) begin_epoch(Epoch::lock);
  if (target.open) fail(ErrorClass::rma_sync, "this process has already locked rank {}", rank);
  target.open = true;
  ++locked_;
  if (!checked) return rma::fence_epoch();
  try {
    const Team& team = comm_->team();
    if (const Error* loss =
            team.matcher().troubled() ? team.context().obstacle(team.lane(), rank) : nullptr)
      throw Error(*loss);
    if (target.control == nullptr) return client_->lock(rank, type);
    acquire(rank, type);
  } catch (const Error&) {
    target.open = false;
    if (--locked_ == 0) epoch_ = Epoch::none;
    throw;
  }
  target.held = type;
}

void Win::unlock(int rank) {
  if (rank == proc_null) return;
  Target& target = targets_[rank];
  if (epoch_ != Epoch::lock || !target.open) {
    fail(ErrorClass::rma_sync, "MPI_Win_lock has not locked rank {}", rank);
  }
  if (!target.near) client_->settle(rank, rma::Client::Goal::unlocked);
  if (target.held) {
    release(rank, *target.held);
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
  try {
    acquire_all();
  } catch (const Error&) {
    epoch_ = Epoch::none;
    all_open_ = false;
    throw;
  }
  all_held_ = true;
  if (client_) client_->lock_on_demand();
}

void Win::unlock_all() {
  if (epoch_ != Epoch::lock_all) fail_epoch("MPI_Win_lock_all");
  if (client_) client_->settle(std::nullopt, rma::Client::Goal::unlocked);
  rma::fence_all();
  if (std::exchange(all_held_, false)) {
    for (const int rank : lockable_) release(rank, rma::LockType::shared);
  }
  epoch_ = Epoch::none;
  all_open_ = false;
  breathe();
  report_failure();
}

void Win::flush_client(std::optional<int> rank, bool local) {
  const bool waited =
      (!rank || !targets_[*rank].near) &&
      client_->settle(rank, local ? rma::Client::Goal::local : rma::Client::Goal::remote);
  local ? rma::fence_gets() : rma::fence_all();
  if (!waited) breathe();
  report_failure();
}

void Win::sync() {
  rma::fence_all();
  // The program may be waiting for a command that is yet to be carried out.
  client_ ? poll(comm_->engine()) : breathe();
}

}  // namespace weft
