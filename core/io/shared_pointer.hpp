#pragma once

#include <atomic>

#include "core/comm/comm.hpp"
#include "core/p2p/request/receive.hpp"
#include "core/runtime/shared_memory.hpp"

namespace weft::io {

// A file's shared position, which is kept in memory so that no second file is needed. Ranks of one
// host share that memory if they can. Otherwise the root has it, and answers the others, through
// the progress thread while its program computes.
class SharedPointer final : private Task {
 public:
  // Collective.
  SharedPointer(Comm& comm, bool on_one_host);
  // Only once no rank will ask again.
  ~SharedPointer();

  // Moves the position on, and returns what it was.
  Count advance(Count bytes);
  // For the root, while no other rank uses the pointer.
  void set(Count position) { std::atomic_ref<Count>(*position_).store(position); }

 private:
  void run() override;
  bool in_segment() const { return position_ != &own_position_; }
  bool try_sharing(Comm& comm);
  void listen();
  Count advance_here(Count bytes);

  Team questions_;
  Team answers_;
  Mapping segment_;
  Count own_position_ = 0;
  Count* position_ = &own_position_;
  unsigned asked_ = 0;
  Count wanted_ = 0;
  Receive question_;
  Ref<Counted> progress_thread_;
};

}  // namespace weft::io
