#pragma once

#include <algorithm>
#include <span>

#include "core/coll/executor.hpp"
#include "core/coll/hosts.hpp"

namespace weft::coll {

namespace shm {
class Provider;
}

// The ranks that one algorithm runs over, numbered from 0, and the executor of its steps. It is a
// whole team or a part of one, such as the ranks of one host.
class Subteam {
 public:
  // `other_size` is that of the remote group, and 0 unless the team is an intercommunicator's.
  Subteam(Executor& executor, int size, int rank, const Spread* spread = nullptr,
          int other_size = 0, shm::Provider* provider = nullptr)
      : executor_(&executor),
        spread_(spread),
        provider_(provider),
        size_(size),
        rank_(rank),
        other_size_(other_size),
        one_host_(spread != nullptr && spread->one_host) {}

  int size() const { return size_; }
  int rank() const { return rank_; }
  // The rank so many places on, or back, round the ring. `places` is at most `size`.
  int after(int places) const { return rank_ + (places < size_ - rank_ ? places : places - size_); }
  int before(int places) const { return after(size_ - places); }
  // Null for a part of a team.
  const Spread* spread() const { return spread_; }
  const HostMap* hosts() const { return spread_ != nullptr ? spread_->hosts.get() : nullptr; }
  bool on_one_host() const { return one_host_; }
  // Null unless the call blocks, and these ranks are all that the team has on this host.
  shm::Provider* provider() const { return one_host_ ? provider_ : nullptr; }
  Subteam by_messages() const {
    Subteam same = *this;
    same.provider_ = nullptr;
    return same;
  }
  Executor& executor() const { return *executor_; }

  bool inter() const { return other_size_ > 0; }
  Subteam own_side() const { return {*executor_, size_, rank_, spread_, 0, provider_}; }
  // Its ranks are those of the remote group, but `rank` is still this process's own.
  Subteam other_side() const {
    Subteam other(*executor_, other_size_, rank_);
    other.side_ = Side::other;
    return other;
  }
  bool is_self(int rank) const { return rank == rank_ && side_ == Side::own; }

  // Some ranks of a whole team, this process among them. The list is borrowed.
  Subteam among(std::span<const int> members) const {
    const auto place = std::find(members.begin(), members.end(), rank_) - members.begin();
    Subteam part(*executor_, static_cast<int>(members.size()), static_cast<int>(place));
    part.members_ = members.data();
    return part;
  }
  // The ranks that a team of several hosts has on this one.
  Subteam on_this_host() const {
    Subteam part = among(hosts()->ranks_of(hosts()->host_of(rank_)));
    part.provider_ = provider_;
    part.one_host_ = true;
    return part;
  }

  void send(int to, const Data& data) const { executor_->send(side_, in_team(to), data); }
  void receive(int from, const Data& data) const { executor_->receive(side_, in_team(from), data); }
  void demand_exact_lengths() const { executor_->demand_exact_lengths(); }
  void end_round() const { executor_->end_round(); }
  void copy(const Data& from, const Data& to) const {
    if (from.base != to.base || from.layout != to.layout || from.bytes > to.bytes) {
      executor_->copy(from, to);
    }
  }
  void reduce(const Reduction& how, const void* left, const void* right, void* out,
              Count count) const {
    executor_->reduce(how, left, right, out, count);
  }

  // Rounds of one transfer, or of one each way.
  void send_round(int to, const Data& data) const {
    send(to, data);
    end_round();
  }
  void receive_round(int from, const Data& data) const {
    receive(from, data);
    end_round();
  }
  void reduce_round(int from, const Arrival& arrival) const {
    executor_->reduce_round(side_, in_team(from), arrival);
  }
  void exchange_round(int to, const Data& out, int from, const Data& in) const {
    send(to, out);
    receive_round(from, in);
  }

  Data scratch(Count bytes) const { return raw_bytes(executor_->arena().take(bytes), bytes); }
  void* scratch(Count count, const Type& type) const {
    return executor_->arena().take(count, type);
  }

 private:
  int in_team(int rank) const { return members_ != nullptr ? members_[rank] : rank; }

  Executor* executor_;
  const Spread* spread_;
  shm::Provider* provider_;
  const int* members_ = nullptr;
  int size_;
  int rank_;
  int other_size_;
  bool one_host_;
  Side side_ = Side::own;
};

}  // namespace weft::coll
