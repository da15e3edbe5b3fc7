#include "core/p2p/match/unexpected_message.hpp"
#include "core/p2p/progress/engine.hpp"
#include "core/p2p/request/probe.hpp"
#include "core/rma/client.hpp"
#include "core/rma/server.hpp"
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

void Win::await_results(int rank) {
  if (client_) client_->settle(rank, rma::Client::Goal::local);
}

// Comes last in a call, which has then done its part for the other ranks.
void Win::report_failure() {
  if (client_) client_->report_failure();
}

void Win::fence(bool opens_epoch) {
  if (epoch_ > Epoch::fence) fail_epoch(nullptr);
  // A fence that fails ends its epoch too, so that survivors can take locks.
  epoch_ = Epoch::none;
  all_open_ = false;
  accessed_ = false;
  if (is_distant_pair_) {
    fence_pair();
  } else {
    finish_operations();
    comm_->collectives().barrier();
  }
  rma::fence_epoch();
  epoch_ = opens_epoch ? Epoch::fence : Epoch::none;
  all_open_ = opens_epoch;
  report_failure();
}

// No third rank could overtake the commands of these two, so each sends one message.
void Win::fence_pair() {
  const int other = 1 - rank_;
  client_->settle(rank_, rma::Client::Goal::remote);
  rma::fence_all();
  client_->send_notice(other, false);
  client_->settle(other, rma::Client::Goal::local);
  take_notice(other, true);
}

// The notices are sent even under MPI_MODE_NOCHECK, where they cost the origin no wait.
void Win::post(const Group& origins) {
  if (posted_) fail(ErrorClass::rma_sync, "the epoch that MPI_Win_post began is still open");
  const std::vector<int> ranks = ranks_of(origins);
  posted_ = ranks;
  rma::fence_epoch();
  for (const int rank : ranks) send(comm_->team(), rank, rma::post_tag, {});
}

// After a death any rank may have given up the window, so a wait for its next call ends too.
void Win::await_signal(int rank, int tag) const {
  const Team& team = comm_->team();
  if (!team.engine().config().tolerates_failures) return void(receive(team, rank, tag, {}));
  Receive signal;
  signal.start(team, rank, tag, {});
  wait_until(
      team.engine(), [&] { return signal.done() || team.context().has_closure(); },
      [&] { return Needs{.requests = {&signal}}; });
  if (!signal.done()) signal.withdraw(team.context().closure(Lane::collective));
  finish(team.engine(), signal);
}

void Win::start(const Group& targets) {
  std::vector<int> ranks = ranks_of(targets);
  begin_epoch(Epoch::start);
  started_ = std::move(ranks);
  try {
    for (const int rank : started_) await_signal(rank, rma::post_tag);
  } catch (const Error&) {
    epoch_ = Epoch::none;
    throw;
  }
  for (const int rank : started_) targets_[rank].open = true;
  rma::fence_epoch();
}

void Win::complete() {
  if (epoch_ != Epoch::start) fail_epoch("MPI_Win_start");
  rma::fence_all();
  epoch_ = Epoch::none;
  for (const int rank : started_) targets_[rank].open = false;
  for (const int rank : started_)
    client_ ? client_->send_notice(rank, true) : send(comm_->team(), rank, rma::complete_tag, {});
  if (client_) client_->settle(std::nullopt, rma::Client::Goal::local);
  report_failure();
}

// A notice is a command if there are commands for it to follow, and otherwise a plain message.
bool Win::take_notice(int origin, bool waits) {
  const Team& team = comm_->team();
  if (!server_) {
    if (!waits && try_probe(team, origin, rma::complete_tag) == nullptr &&
        !team.context().has_closure())
      return false;
    await_signal(origin, rma::complete_tag);
    return true;
  }
  // To those who look into long waits, this one is for the plain message.
  Probe awaited{team, {origin, rma::complete_tag}};
  const auto failure = [&] {
    return awaited.failure ? awaited.failure.get()
                           : team.context().obstacle(Lane::collective, origin);
  };
  const auto over = [&] { return server_->has_notice(origin) || failure() != nullptr; };
  if (!waits && !over()) poll(team.engine());
  if (!waits && !over()) return false;
  wait_until(team.engine(), over, [&] { return Needs{.probe = &awaited}; });
  if (!server_->has_notice(origin)) throw Error(*failure());
  server_->take_notice(origin);
  return true;
}

bool Win::end_exposure(bool waits) {
  if (!posted_) fail_epoch("MPI_Win_post");
  for (std::vector<int>& origins = *posted_; !origins.empty(); origins.pop_back()) {
    if (!take_notice(origins.back(), waits)) return false;
  }
  rma::fence_epoch();
  posted_.reset();
  return true;
}

}  // namespace weft
