#pragma once

#include <map>
#include <optional>

#include "core/rma/fabric_access.hpp"
#include "core/rma/target_queue.hpp"

namespace weft::rma {

// The origin's side of a window, for the targets that it cannot load from and store to. A `target`
// describes memory at addresses of the target's process. A `completion` may be null.
class Client {
 public:
  // In a dynamic window the caller cannot know whether an access lies in the target's memory.
  Client(Team team, std::span<const Target> targets, const Epoch& epoch, bool dynamic)
      : origin_{std::move(team), epoch}, targets_(targets), dynamic_(dynamic) {}
  void use_fabric(FabricMemory& fabric, std::vector<std::optional<MemoryKey>> keys) {
    fabric_.emplace(origin_, fabric, std::move(keys));
  }

  // A put or a get. `origin` and `target` have the same number of bytes.
  void transfer(bool outward, int rank, const Data& origin, const Data& target,
                Completion* completion);
  // As `apply`, where a `result` that has any bytes has as many as `target`.
  void update(int rank, Update update, const Data& operand, const Data& result, const Data& target,
              Completion* completion);
  void swap(int rank, const void* value, const void* expected, void* result, const Data& target);

  // For targets that have no `control`.
  void lock(int rank, LockType type);
  // From now on, the first access to one takes its shared lock.
  void lock_on_demand() { on_demand_ = true; }
  // Sends a command at once, past those that are held.
  void signal(int rank, Verb verb) const;

  // Ends an epoch with a notice, which the target gets once the operations are complete there. That
  // spares a confirmation. `settle` for the local goal must follow. If `meets_again`, the target
  // will have had the notice before this process is given access again.
  void send_notice(int rank, bool meets_again);

  // What `settle` does for the operations begun so far. Each step includes those before it.
  enum class Goal { local, remote, unlocked };
  // No rank means all of them. Returns whether there was anything to wait for.
  bool settle(std::optional<int> rank, Goal goal);
  // Throws, once, the first error of an operation that had no request.
  void report_failure();

 private:
  struct Peer {
    enum class Lock : std::uint8_t { none, asked, held };

    Peer(TargetQueue::Shared& shared, int rank, const Target& target)
        : queue(shared, rank, target) {}

    TargetQueue queue;
    Lock lock = Lock::none;
    LockType lock_type = LockType::shared;
    bool lags = false;  // commands of an earlier epoch may be on their way
    std::chrono::steady_clock::time_point woken_at;
    SelfUnlinkingHook locked_hook;
  };

  Peer& peer_at(int rank) {
    return peers_.try_emplace(rank, shared_, rank, targets_[rank]).first->second;
  }
  Peer& open(int rank);
  Count use_rma(Peer& peer, bool outward, const Data& origin, const Data& target,
                Completion* completion);
  void issue(Peer& peer, Order order, const Data& target);
  bool check_range(TargetQueue& queue, const Data& target);
  void ask_target(TargetQueue& queue, const Data& target);
  void unlock(Peer& peer);

  Origin origin_;
  std::span<const Target> targets_;
  bool dynamic_;
  bool on_demand_ = false;
  TargetQueue::Shared shared_{origin_, targets_[origin_.team.rank()].control->tickets};
  std::optional<FabricAccess> fabric_;
  std::map<int, Peer> peers_;  // those used so far; other threads add to it during a wait
  List<Peer, SelfUnlinkingHook, &Peer::locked_hook> locked_;
};

}  // namespace weft::rma
