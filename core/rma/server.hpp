#pragma once

#include <deque>
#include <vector>

#include "core/p2p/request/receive.hpp"
#include "core/rma/commands.hpp"
#include "core/rma/regions.hpp"

namespace weft::rma {

// The target's side of a window: carries out commands, during any thread's progress.
class Server final : private Task {
 public:
  explicit Server(const Team& team);

  // Commands may touch only what has been attached. Regions may overlap.
  void attach(const void* base, Count size);
  // False if no region starts there.
  bool detach(const void* base);

  // Comes before destruction, once no origin waits for anything.
  void stop();

 private:
  struct Claim {
    int origin;
    int reply_tag;
    LockType type;
  };

  void run() override;
  void listen();
  void obey(int origin, Count size);
  void update(int origin, std::span<const Run> runs, const Data& payload);

  void lock(Claim claim);
  void unlock();
  void grant(Claim claim);
  void admit_readers();

  Team team_;
  Regions regions_;
  int holders_ = 0;
  LockType held_as_ = LockType::shared;
  // Those who wait for the lock.
  std::deque<Claim> writers_;
  std::vector<Claim> readers_;
  std::size_t writers_before_readers_ = 0;
  bool stopped_ = false;
  Receive receive_;
  CommandBuffer buffer_;
};

}  // namespace weft::rma
