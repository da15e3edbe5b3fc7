#pragma once

#include <deque>
#include <functional>

#include "core/p2p/progress/engine.hpp"
#include "test/sim/links.hpp"
#include "test/sim/provider.hpp"

namespace weft::sim {

// Real engines over the fakes, with a clock of their own. The seed decides the number of ranks, the
// transports and every limit.
class Job {
 public:
  // Where they are tolerated, a few jobs have up to 256 ranks.
  enum class Failures : bool { end_peers, tolerated };

  explicit Job(std::uint32_t seed, Failures failures = Failures::end_peers);

  Engine& engine(int rank) { return *engines_[rank]; }
  // A poll by some rank other than one that is blocked.
  void turn(int rank);
  // Polls every rank, with no hindrance, until nothing moves even as time passes.
  void settle();
  // Runs a blocking call of `rank`. Each of its polls gives `meanwhile` a turn.
  void block(int rank, const std::function<void()>& call, const std::function<void()>& meanwhile);
  std::uint64_t pieces() const { return fabric_ ? fabric_->pieces : 0; }
  int blocked_rank() const { return blocked_; }

  // Throws unless the counts of a settled job leave nothing in flight.
  void check_nothing_moves();
  // Throws unless a job that has no message left has all its credit back, and can end.
  void check_end();

  World world;
  Limits limits;
  Request::Table requests;

 private:
  class Interleaver;

  std::unique_ptr<Links> links_;
  std::unique_ptr<Fabric> fabric_;
  std::deque<EngineLock> locks_;
  std::vector<std::unique_ptr<Engine>> engines_;
  int blocked_ = -1;
  const std::function<void()>* meanwhile_ = nullptr;
  int polls_left_ = 0;
};

}  // namespace weft::sim
