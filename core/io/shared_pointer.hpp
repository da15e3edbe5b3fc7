#pragma once

#include <atomic>
#include <vector>

#include "core/io/file_group.hpp"
#include "core/p2p/request/receive.hpp"
#include "core/runtime/shared_memory.hpp"

namespace weft::io {

// The memory of one shared pointer.
struct PointerSegment {
  struct Layout {
    Count position;
    Count id;  // random, and not 0
  };
  Layout& layout() const { return *reinterpret_cast<Layout*>(mapping.data()); }

  Mapping mapping;
  PeerId root = 0;
  int ranks = 0;
};

// The segments of the files that a process closed last. Making one would take most of an open.
class SpareSegments {
 public:
  // The latest that may have been this group's; without a mapping if there is none.
  PointerSegment take(const FileGroup& group);
  void keep(PointerSegment segment);

 private:
  std::vector<PointerSegment> segments_;
};

// A file's shared position, which is kept in memory so that no second file is needed. Ranks of one
// host share that memory if they can. Otherwise the root has it, and answers the others, through
// the progress thread while its program computes.
class SharedPointer final : private Task {
 public:
  // Collective. The root must `set` it before any rank uses it.
  SharedPointer(FileGroup& group, SpareSegments& spares);
  // Only once no rank will ask again.
  ~SharedPointer();
  // The same, and then as the last use.
  void leave_segment_to(SpareSegments& spares);

  // Moves the position on, and returns what it was.
  Count advance(Count bytes);
  // For the root, while no other rank uses the pointer.
  void set(Count position) { std::atomic_ref<Count>(*position_).store(position); }

 private:
  void run() override;
  bool in_segment() const { return position_ != &own_position_; }
  bool try_sharing(FileGroup& group, SpareSegments& spares);
  void listen();
  Count advance_here(Count bytes);

  Team questions_;
  Team answers_;
  PointerSegment segment_;
  Count own_position_ = 0;
  Count* position_ = &own_position_;
  unsigned asked_ = 0;
  Count wanted_ = 0;
  Receive question_;
  Ref<Counted> progress_thread_;
};

}  // namespace weft::io
