#pragma once

#include <array>
#include <forward_list>
#include <memory>
#include <span>

#include "core/base/block_allocator.hpp"
#include "core/base/error.hpp"
#include "core/base/scratch_buffer.hpp"
#include "core/object/op.hpp"
#include "datatypes/data.hpp"

namespace weft::coll {

// Scratch memory that lasts as long as the arena. It comes from a borrowed room, and from the heap
// if that has too little left.
class Arena {
 public:
  static constexpr Count alignment = 16;

  template <std::size_t Size>
  struct alignas(alignment) Storage {
    static_assert(Size % alignment == 0);
    Storage() {}  // NOLINT(modernize-use-equals-default): `Storage{}` must not clear the bytes.
    std::array<std::byte, Size> bytes;
  };

  // The room is empty, or the bytes of a Storage.
  Arena(BlockAllocator& allocator, std::span<std::byte> room)
      : allocator_(allocator), next_(room.data()), left_(std::ssize(room)) {}
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;
  ~Arena() {
    while (blocks_ != nullptr) BlockAllocator::give_back(std::exchange(blocks_, blocks_->next));
  }

  BlockAllocator& allocator() const { return allocator_; }
  bool has_room_for(Count bytes) const { return bytes <= left_; }

  std::byte* take(Count bytes) {
    if (!has_room_for(bytes)) [[unlikely]]
      return take_from_heap(bytes);
    return take_from_room(bytes);
  }

  // The address of a buffer for `count` copies of `type`, aligned as one of the program's would be.
  void* take(Count count, const Type& type) {
    if (type.contiguous() && type.true_lb() == 0) [[likely]]
      return take(packed_size(count, type));
    const Footprint touched = footprint(count, type);
    const Count padding = touched.offset & (alignment - 1);
    return displace(take(padding + touched.length), padding - touched.offset);
  }

 private:
  // Replaces a room that is used up.
  struct Block {
    static constexpr Count size = 512;
    Storage<size> storage;
    Block* next;
  };

  std::byte* take_from_room(Count bytes) {
    const Count rounded = (bytes + alignment - 1) & -alignment;
    left_ -= rounded;
    return std::exchange(next_, next_ + rounded);
  }

  [[gnu::noinline]] std::byte* take_from_heap(Count bytes) {
    if (bytes > Block::size) return heap_.emplace_front(allocator_, bytes).data();
    auto* block = ::new (allocator_.take(sizeof(Block))) Block;
    block->next = std::exchange(blocks_, block);
    next_ = block->storage.bytes.data();
    left_ = Block::size;
    return take_from_room(bytes);
  }

  BlockAllocator& allocator_;
  std::byte* next_;
  Count left_;
  Block* blocks_ = nullptr;
  std::forward_list<ScratchBuffer> heap_;
};

// The process's own group, or the other one of an intercommunicator.
enum class Side : std::uint8_t { own, other };

// An operation and the datatype that it applies to.
struct Reduction {
  const Type& type() const { return datatype->type(); }
  Data data(const void* buffer, Count count) const { return describe(buffer, count, type()); }
  // Whether operands are plain arrays that a kernel takes at any alignment.
  bool is_plain() const { return op->builtin() && type().name() && type().contiguous(); }

  const Op* op = nullptr;
  const Datatype* datatype = nullptr;
};

// out = left op right, where one operand is `buffer` and is yet to be received.
struct Arrival {
  Data operand() const { return how.data(buffer, count); }

  Reduction how;
  void* buffer;
  const void* left;
  const void* right;
  void* out;
  Count count;
};

// The steps that algorithms are written in. One executor takes them at once, another records them
// for later, so an algorithm never looks at the data. Steps begin in the order given. Copies and
// reductions are over before the next step, sends and receives at the end of their round; between
// two ranks they match in order.
class Executor {
 public:
  virtual void send(Side side, int to, const Data& data) = 0;
  virtual void receive(Side side, int from, const Data& data) = 0;
  // Like a message to oneself: `from` may be shorter, and is a truncation if it is longer.
  virtual void copy(const Data& from, const Data& to) = 0;
  // out = left op right, where `out` may be either.
  virtual void reduce(const Reduction& how, const void* left, const void* right, void* out,
                      Count count) = 0;
  virtual void end_round() = 0;
  // Receives an operand, ends the round and reduces. The reduction may begin early, so no other
  // transfer of the round may use its memory, and the buffer may never get the operand.
  virtual void reduce_round(Side side, int from, const Arrival& arrival) {
    receive(side, from, arrival.operand());
    end_round();
    finish(arrival);
  }

  Arena& arena() { return arena_; }

  // From here on a message that is shorter than its buffer is an error too.
  void demand_exact_lengths() { exact_ = true; }
  bool exact() const { return exact_; }
  // Keeps the first error for the end of the operation.
  [[gnu::cold]] void note(const Error& error) {
    if (!error_) error_ = std::make_unique<Error>(error);
  }
  // Whether this rank passes on nothing in place of its data, so that those who need it fail too.
  bool spoilt() const { return error_ && exact_; }

 protected:
  explicit Executor(BlockAllocator& blocks, std::span<std::byte> room = {})
      : arena_(blocks, room) {}
  ~Executor() = default;

  void finish(const Arrival& arrival) {
    const auto& [how, buffer, left, right, out, count] = arrival;
    reduce(how, left, right, out, count);
  }

  std::unique_ptr<Error> error_;

 private:
  bool exact_ = false;
  Arena arena_;
};

}  // namespace weft::coll
