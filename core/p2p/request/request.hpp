#pragma once

#include <memory>

#include "core/base/block_allocator.hpp"
#include "core/base/shared_counter.hpp"
#include "core/object/errhandler.hpp"
#include "core/p2p/match/envelope.hpp"
#include "core/p2p/request/task.hpp"
#include "core/p2p/request/wait.hpp"

namespace weft {

// When an operation that the program has left pending is to be moved without it.
enum class Overlap : std::uint8_t {
  eventually,  // little is gained, but a peer may wait for it
  on_demand,   // a long transfer: when a peer on this host asks, and soon across hosts
  soon,
};

// An operation that finishes later. One that only the engine waits for lives wherever its caller
// likes, on the stack too, and must stay there until it is done. One for the program is made with
// `new` and published, and the program's Wait, Test or Request_free then releases it.
class Request : public Pooled {
 public:
  struct Table : HandleTable<Request> {
    // It needs no lock.
    bool has_pending() const { return starts.get() != completions.get(); }

    SharedCounter starts;
    SharedCounter completions;  // a change tells a wait for any of many to search them
    bool attended = false;      // a progress thread looks at these now and then
  };
  // Stands for every operation that was over before its call returned, and has no object.
  static constexpr Index finished_index = 0;

  Request() = default;
  Request(const Request&) = delete;
  Request& operator=(const Request&) = delete;
  virtual ~Request() = default;

  // Numbers the request for a handle. `owner` gets its error, and stays alive until it is gone.
  Index publish(Table& table, ErrorOwner* owner) {
    table_ = &table;
    owner_ = owner;
    table.starts.add(1);
    if (done_) table.completions.add(1);
    return index_ = table.add(this);
  }

  // Ends the handle's life, and abandons the request.
  void release() {
    table_->remove(index_);
    abandon();
  }

  // For a request made with `new`: it goes now, or when it is done.
  void abandon() {
    if (done_) [[likely]] {
      delete this;
    } else {
      abandoned_ = true;
    }
  }

  // Until `republish`, a request that is done keeps its number, but no handle finds it.
  void unpublish(Table& table) {
    table.replace(index_, nullptr);
    owner_.reset();
  }

  Index index() const { return index_; }
  ErrorOwner* owner() const { return owner_.get(); }
  bool done() const { return done_; }
  bool generalized() const { return generalized_; }
  // Whether it is a receive into one run of bytes that has not failed, and so fit to be a spare.
  bool recyclable() const { return recyclable_; }
  bool persistent() const { return persistent_; }
  // Whether it is a Receive that the program has a handle to, and so can wait for again.
  bool is_programs_receive() const { return programs_receive_; }
  // False for a persistent request that is not started, which counts as done.
  bool active() const { return active_; }
  const Status& status() const { return status_; }
  const Error* error() const { return error_.get(); }

  // The task to schedule each time this request becomes done.
  void notify(Task* follower) { follower_ = follower; }

  // MPI_Start, and the return to rest once the program has seen the operation end.
  void activate();
  void deactivate() { active_ = false; }

  // MPI_Cancel. If it works, the request becomes done with a cancelled status.
  virtual void cancel();

  // Says that nobody will wait for this request, so that what it sends must leave unaided. It
  // throws if the request may not be left.
  virtual void detach() {}

  // The send or receive that holds up this pending request, if it is made of such; or else itself.
  virtual Request* pending_part() { return this; }

  Overlap overlap = Overlap::eventually;

 protected:
  // For a constructor: the request rests until `activate`, which calls `restart`.
  void make_persistent() {
    persistent_ = true;
    active_ = false;
    done_ = true;
  }
  virtual void restart() {}
  void make_generalized() { generalized_ = true; }
  void make_recyclable() { recyclable_ = true; }
  void make_programs_receive() { programs_receive_ = true; }

  void republish(Table& table, ErrorOwner* owner) {
    table.replace(index_, this);
    table.starts.add(1);
    intrusive_ptr_add_ref(owner);
    std::construct_at(&owner_, owner, false);
    done_ = false;
  }

  // Makes a request that is done ready for another operation.
  void reset() {
    done_ = false;
    status_ = {};
    if (error_) [[unlikely]]
      error_.reset();
  }

  void set_error(Error error);

  // May destroy the request, so it is the last thing that an operation does.
  [[gnu::always_inline]] void complete() {
    mark_complete();
    if (follower_ != nullptr) follower_->schedule();
    if (abandoned_) [[unlikely]]
      discard();
  }
  // The whole of `complete` for a request that has no sequel.
  [[gnu::always_inline]] void mark_complete() {
    done_ = true;
    if (table_ != nullptr) table_->completions.add(1);
  }
  bool has_sequel() const { return follower_ != nullptr || abandoned_; }

  Status status_;

 private:
  [[gnu::noinline]] void discard();

  Table* table_ = nullptr;
  Index index_ = finished_index;
  bool done_ = false;
  bool active_ = true;
  bool persistent_ = false;
  bool abandoned_ = false;
  bool generalized_ = false;
  bool recyclable_ = false;
  bool programs_receive_ = false;
  Task* follower_ = nullptr;
  Ref<ErrorOwner> owner_;
  std::unique_ptr<Error> error_;
};

inline void wait(Engine& engine, const Request& request) {
  if (!request.done()) block_until_done(engine, request);
}

// Waits for one of the engine's own requests, and throws its error if it failed.
inline void finish(Engine& engine, const Request& request) {
  wait(engine, request);
  if (request.error() != nullptr) [[unlikely]]
    throw Error(*request.error());
}

}  // namespace weft
