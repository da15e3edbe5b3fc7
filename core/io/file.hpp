#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "core/comm/comm.hpp"
#include "core/io/storage.hpp"
#include "core/object/datatype.hpp"
#include "core/object/info.hpp"

namespace weft {
namespace io {

struct Access;
class FileGroup;
class Representations;
class SharedPointer;
class SpareSegments;
class View;
class Worker;

// The bits of an access mode.
enum Mode : unsigned {
  read_only = 1 << 0,
  write_only = 1 << 1,
  read_write = 1 << 2,
  create = 1 << 3,
  exclusive = 1 << 4,
  append = 1 << 5,
  delete_on_close = 1 << 6,
  sequential = 1 << 7,
  unique_open = 1 << 8,
  unknown_mode = 1 << 9,
};

enum class Whence : std::uint8_t { start, current, end };

// Who takes part in an access, and which pointer it uses if it has no offset.
enum class Way : std::uint8_t { individual, collective, shared, ordered };

// The checked arguments of a read or a write.
struct Call {
  Direction direction;
  Way way;
  std::optional<Count> offset;
  const void* buffer;
  Count count;
  Datatype& datatype;
};

}  // namespace io

// An open file. Offsets count etypes of the view, as the program's do. A collective call that fails
// on one rank fails on all, except for the checks of a read's or a write's arguments.
class File : public Object<File, ErrorOwner> {
 public:
  // Collective. `mode` is a set of io::Mode.
  File(Comm& comm, std::string_view name, unsigned mode, const Hints& hints,
       const io::Representations& representations, io::SpareSegments& spares);
  ~File() override;
  // Collective. The file is closed even if this throws.
  void close();

  Group& group() const { return *group_; }
  unsigned mode() const { return mode_; }
  const io::View& view() const { return *view_; }
  bool atomic() const { return atomic_; }
  Hints hints() const;
  Count size() const { return storage_->size(); }

  // These are collective. Without a displacement, the view starts at the shared pointer.
  void set_view(std::optional<Count> displacement, const Type& etype, const Type& filetype,
                std::string_view representation, const Hints& hints);
  void set_atomic(bool atomic);
  void set_hints(const Hints& hints);
  void resize(Count size);
  void preallocate(Count size);
  void sync();
  void seek_shared(Count offset, io::Whence whence);

  void seek(Count offset, io::Whence whence);
  Count position() const;
  Count shared_position();
  Count byte_offset(Count offset) const;

  // Both throw for a call that cannot start. The request's status says how much was moved, also
  // if it has an error. `perform` gives one that is done.
  std::unique_ptr<Request> start(const io::Call& call);
  std::unique_ptr<Request> perform(const io::Call& call);

  // A split collective access.
  void begin(const io::Call& call);
  std::unique_ptr<Request> end(io::Direction direction, io::Way way);

 private:
  void open(const io::FileName& name, const Hints& hints);
  void require(io::Direction direction) const;
  void require_random_access() const;
  template <class Action>
  void change_size(Count size, Action action);
  Count position_after_seek(Count position, Count offset, io::Whence whence) const;
  io::Access prepare(const io::Call& call);
  bool may_merge(const io::Call& call) const;
  void end_own_accesses() const;
  Count claim_in_rank_order(Count bytes);

  const io::Representations& representations_;
  io::SpareSegments& spares_;
  Ref<Group> group_;
  unsigned mode_;
  std::string name_;
  Ref<io::FileGroup> file_group_;
  Ref<io::Storage> storage_;
  std::string path_to_delete_;
  Ref<const io::View> view_;
  bool atomic_ = false;
  bool always_locking_ = false;

  // Both pointers are positions in the view, in bytes.
  Count position_ = 0;
  std::unique_ptr<io::SharedPointer> shared_;

  std::unique_ptr<io::Worker> worker_;  // from the first non-blocking access on
  std::unique_ptr<Request> split_;
  io::Direction split_direction_{};
  io::Way split_way_{};
};

}  // namespace weft
