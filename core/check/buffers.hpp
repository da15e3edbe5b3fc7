#pragma once

#include <list>
#include <memory>

#include "core/check/reporter.hpp"
#include "core/check/snapshot.hpp"

namespace weft::check {

// What an operation does to a buffer.
enum class Access : bool { read, write };

class BufferUse;

// A buffer that an operation has from the program.
struct Buffer {
  BufferUse& use;
  Data data;
  TypeRef layout;
  Access access;
  Interval bounds;
  std::optional<IntervalIndex<Buffer*>::Position> position{};  // while the operation is pending
  std::optional<Snapshot> snapshot{};
};

// The buffers of this process's pending operations.
class Buffers {
 public:
  // Of a type with more runs, only these are compared.
  static constexpr std::size_t most_runs = 1 << 18;
  // How many buffers whose bounds overlap a new one's are compared with it run by run.
  static constexpr int most_neighbours = 64;

  Buffers(Reporter& reporter, BlockAllocator& blocks) : copies(blocks), reporter_(reporter) {}

  // A pending buffer that shares a byte with `data`, and with which that access conflicts.
  Buffer* find_conflict(const Data& data, Access access);
  bool overlap(const Data& one, const Data& other);

  Copies copies;
  // Sees each buffer of an operation that begins.
  std::function<void(Buffer&)> on_use;

 private:
  friend class BufferUse;

  // The bytes of a buffer with gaps, as sorted offsets from its base.
  struct Shape {
    TypeRef type;
    std::vector<Interval> runs;
    bool overlaps_itself = false;
  };

  std::shared_ptr<const Shape> shape_of(const Data& data);
  bool is_all_mapped(const Buffer& buffer);
  IntervalIndex<Buffer*>& index(Access access) { return access == Access::read ? read_ : written_; }

  Reporter& reporter_;
  IntervalIndex<Buffer*> read_;
  IntervalIndex<Buffer*> written_;
  std::map<std::pair<const Type*, Count>, std::shared_ptr<const Shape>> shapes_;
  std::size_t runs_in_shapes_ = 0;
};

// The buffers of one operation. A persistent one begins and ends many times.
class BufferUse : public Counted {
 public:
  BufferUse(Buffers& all, Place place) : all_(all), place_(place) {}
  ~BufferUse() override { end(); }

  Place place() const { return place_; }
  void add(const Data& data, Access access);

  // Checks the buffers, and counts them as pending. False if they are not fit to be looked at.
  bool begin();
  // Takes snapshots of the buffers with this access, to which nothing may write from now on.
  void watch(Access access);
  // Ends the watch of those buffers, and keeps a change for `verify`.
  void look_for_changes(Access access);
  // Reports a buffer that has changed since `watch`. `now` is the call that has found the end.
  void verify(Place now);
  void end();
  // After a finding that explains why a buffer would change.
  void excuse() { excused_ = true; }

  // Makes a stand-in for the written buffers, with their layout, so that any change to those is the
  // program's. Returns its distance from them, or 0 if there is none.
  Count make_stand_in();
  bool has_stand_in() const { return shift_ != 0; }
  void fill_stand_in() const;
  void empty_stand_in() const;

 private:
  bool check_mapping(const Buffer& buffer);
  void check_overlap(Buffer& buffer);
  Data stand_in_for(const Buffer& buffer) const;

  Buffers& all_;
  const Place place_;
  std::list<Buffer> buffers_;
  bool excused_ = false;
  std::optional<Access> changed_;
  std::optional<Copies::Copy> stand_in_;
  Count shift_ = 0;
};

}  // namespace weft::check
