#include "core/rma/lock_queue.hpp"

#include <algorithm>
#include <utility>
#include "core/rma/commands.hpp"

namespace weft::rma {

void LockQueue::ask(int origin, int reply_tag, LockType type) {
  if (type == LockType::exclusive) {
    writers_.push_back({origin, reply_tag});
  } else {
    if (readers_.empty()) writers_before_readers_ = writers_.size();
    readers_.push_back({origin, reply_tag});
  }
  // Before the attempt, so that a neighbour that releases the lock after it sees the queue.
  lock_.set_has_queue(true);
  admit_in_turn();
}

void LockQueue::release(LockType type) {
  lock_.unlock(type);
  admit_in_turn();
}

void LockQueue::insist() {
  writers_before_readers_ = 0;
  admit();
}

void LockQueue::admit_in_turn() {
  if (!lock_.has_waiters() || team_.context().failure() != nullptr) admit();
}

void LockQueue::admit() {
  if (!readers_.empty() && writers_before_readers_ == 0) {
    std::erase_if(readers_, [&](Asker asker) {
      if (!lock_.try_lock(LockType::shared)) return false;
      grant(asker);
      return true;
    });
  } else if (!writers_.empty() && lock_.try_lock(LockType::exclusive)) {
    grant(writers_.front());
    writers_.pop_front();
    if (writers_before_readers_ > 0) --writers_before_readers_;
  }
  if (team_.context().failure() != nullptr) refuse_all();
  lock_.set_has_queue(!readers_.empty() || !writers_.empty());
}

void LockQueue::refuse_all() {
  const auto refuse = [&](Asker asker) { answer(asker, 0); };
  std::ranges::for_each(std::exchange(readers_, {}), refuse);
  std::ranges::for_each(std::exchange(writers_, {}), refuse);
  writers_before_readers_ = 0;
}

// An empty answer refuses.
void LockQueue::answer(Asker asker, Count bytes) const {
  const std::byte granted{};
  send_copy(team_, asker.origin, asker.reply_tag, raw_bytes(&granted, bytes));
}

}  // namespace weft::rma
