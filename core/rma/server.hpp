#pragma once

#include <list>
#include <map>
#include <set>

#include "core/p2p/request/receive.hpp"
#include "core/rma/commands.hpp"
#include "core/rma/lock_queue.hpp"
#include "core/rma/regions.hpp"
#include "core/rma/target.hpp"

namespace weft::rma {

// The target's side of a window: carries out commands, during any thread's progress.
class Server final : private Task {
 public:
  Server(const Team& team, std::span<const Target> targets);
  ~Server();

  // Commands may touch only what has been attached.
  OwnRegions& regions() { return regions_; }
  LockQueue& lock_queue() { return lock_queue_; }

  bool has_notice(int origin) const { return notices_.contains(origin); }
  void take_notice(int origin) { notices_.erase(notices_.find(origin)); }

  // Comes before destruction, once no origin waits for anything.
  void stop();

 private:
  class Stream;

  struct Listener {
    int source = proc_null;  // which it is again once that rank is lost
    Receive receive;
    ScratchBuffer buffer;
  };

  void run() override;
  void listen(Listener& listener);
  void serve(Listener& listener);
  bool outlasts_loss(const Listener& listener);
  void accept(int origin, const Data& message);
  bool take_offer(int origin, Tickets::Ticket ticket);
  void obey(int origin, const BatchHeader& batch);
  bool access(const Command& command, const std::byte* operand, std::byte* old);
  void synchronize(int origin, const Command& command);

  Team team_;
  std::span<const Target> targets_;
  Control& control_;
  OwnRegions regions_{control_, team_};
  LockQueue lock_queue_{team_, control_.epoch};
  std::multiset<int> notices_;
  std::map<int, std::unique_ptr<Stream>> streams_;  // by origin
  int batches_behind_streams_ = 0;
  bool stopped_ = false;
  std::list<Listener> listeners_;
};

}  // namespace weft::rma
