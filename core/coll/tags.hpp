#pragma once

#include <boost/intrusive/list.hpp>
#include <cstdint>

#include "core/p2p/request/task.hpp"
#include "datatypes/counted.hpp"

// A collective's tag is a running number, which wraps. These keep an operation apart from one that
// drew the same tag a lap earlier. Blocking operations need neither: each is over before the next
// begins, and messages between two ranks match in order.
namespace weft::coll {

template <class T>
using SelfUnlinkingList =
    boost::intrusive::list<T, boost::intrusive::member_hook<T, SelfUnlinkingHook, &T::hook>,
                           boost::intrusive::constant_time_size<false>>;

// The non-blocking operations that drew their tags between two wraps. Each holds the lap until it
// is done, and the next lap opens when this one goes. So on every rank the transfers of a tag's new
// operation come after all those of its old one.
class TagLap : public Counted {
 public:
  struct Waiter {
    Task* task = nullptr;
    SelfUnlinkingHook hook;
  };

  TagLap(std::uint64_t number, TagLap* previous) : number_(number), open_(previous == nullptr) {
    if (previous != nullptr) previous->next_ = this;
  }
  ~TagLap() override {
    if (!next_) return;
    next_->open_ = true;
    next_->waiters_.clear_and_dispose([](const Waiter* waiter) { waiter->task->schedule(); });
  }

  std::uint64_t number() const { return number_; }
  bool is_open() const { return open_; }
  void schedule_when_open(Waiter& waiter) { waiters_.push_back(waiter); }

 private:
  std::uint64_t number_;
  bool open_;
  Ref<TagLap> next_;
  SelfUnlinkingList<Waiter> waiters_;
};

// The tag of a persistent operation, which no other gets while this object lives on any rank.
struct ReservedTag {
  int tag = 0;
  SelfUnlinkingHook hook;
};

}  // namespace weft::coll
