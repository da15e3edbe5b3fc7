#pragma once

#include <memory>
#include <optional>

#include "transports/shm/chunk_pool.hpp"
#include "transports/shm/segment.hpp"
#include "transports/shm/single_copy_choice.hpp"

namespace weft::shm {

// What the links of one member share.
class ShmContext {
 public:
  // Without a doorbell to share, it makes its own.
  ShmContext(Segment segment, Member self, const Doorbell* shared = nullptr)
      : segment_(std::move(segment)),
        self_(self),
        own_doorbell_(shared == nullptr ? std::make_unique<Doorbell>() : nullptr),
        doorbell_(shared != nullptr ? shared : own_doorbell_.get()) {}

  const Segment& segment() const { return segment_; }
  Member self() const { return self_; }

  ChunkPool& pool() {
    if (!pool_) pool_.emplace(segment_.map_pool(self_), segment_.chunks_in_pool());
    return *pool_;
  }

  Reuse reuse() const { return traits.oversubscribed ? Reuse::sparing : Reuse::in_turn; }

  const Doorbell& doorbell() const { return *doorbell_; }

  // Between these two, writers ring this member's doorbell.
  void fall_asleep() {
    Mailbox& own = segment_.mailbox(self_);
    own.doorbell.store(doorbell().address(), std::memory_order_relaxed);
    own.state.store(std::exchange(refused, false) ? Sleep::asleep_wanting_room : Sleep::asleep);
  }
  void wake_up() { segment_.mailbox(self_).state.store(Sleep::awake, std::memory_order_relaxed); }

  // Rings a member that is asleep, once for each of its sleeps.
  [[gnu::noinline]] void wake(Mailbox& sleeper) noexcept {
    auto state = sleeper.state.exchange(Sleep::awake, std::memory_order_acquire);
    if (state == Sleep::awake) return;
    try {
      doorbell().ring(sleeper.doorbell.load(std::memory_order_relaxed));
    } catch (const std::exception&) {
      // The packet has left, and a sleeper that could not be rung looks again when its time is up.
      return;
    }
  }

  CopyTraits traits;
  bool refused = false;  // some link has had no room since the last sleep began

 private:
  Segment segment_;
  Member self_;
  std::optional<ChunkPool> pool_;
  std::unique_ptr<Doorbell> own_doorbell_;
  const Doorbell* doorbell_;
};

}  // namespace weft::shm
