#include "core/rma/lock_queue.hpp"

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
  if (!lock_.has_waiters()) admit();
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
  lock_.set_has_queue(!readers_.empty() || !writers_.empty());
}

void LockQueue::grant(Asker asker) const {
  const std::byte granted{};
  send_copy(team_, asker.origin, asker.reply_tag, raw_bytes(&granted, 1));
}

}  // namespace weft::rma
