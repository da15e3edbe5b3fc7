#include <boost/container_hash/hash.hpp>

#include "core/coll/shm/algorithms.hpp"
#include "core/coll/shm/pipeline.hpp"
#include "core/coll/shm/provider.hpp"

// A program may give these more room than the data needs, or too little. The ranks find that out
// together in the first round, and leave the call to messages.
namespace weft::coll::shm {
namespace {

// The blocks of an allgather, as one sequence of bytes.
class BlockSequence {
 public:
  BlockSequence(const Allgather& call, int size, int rank) : all_(call.all) {
    if (all_.regular()) {
      const Count each = all_[0].bytes;
      own_ = {rank * each, each};
      total_ = size * each;
      digest_ = static_cast<std::size_t>(each);
      return;
    }
    for (int block = 0; block < size; ++block) {
      if (block == rank) own_ = {total_, all_[block].bytes};
      total_ += all_[block].bytes;
      boost::hash_combine(digest_, all_[block].bytes);
    }
  }

  Count total() const { return total_; }
  const Chunk& own() const { return own_; }
  Count digest() const { return static_cast<Count>(digest_); }

  // Chunks come in order.
  void write(const Chunk& chunk, const std::byte* from, int size) {
    if (all_.regular()) {
      return all_.pieces().of(all_.elements(), 0, size).write(chunk.first, from, chunk.length);
    }
    for (Count done = 0; done < chunk.length;) {
      const Data block = all_[block_];
      const Count length = std::min(block.bytes - written_, chunk.length - done);
      if (length > 0) block.write(written_, from + done, length);
      done += length;
      written_ += length;
      if (written_ == block.bytes) std::tie(block_, written_) = std::pair(block_ + 1, 0);
    }
  }

 private:
  const Blocks& all_;
  Chunk own_;
  Count total_ = 0;
  std::size_t digest_ = 0;
  int block_ = 0;
  Count written_ = 0;  // of that block
};

}  // namespace

// A round for each window of the pb bytes, which each rank reads once.
void allgather_by_windows(const Subteam& subteam, const Allgather& call) {
  ShmTeam& shm = subteam.provider()->begin();
  BlockSequence blocks(call, shm.size(), shm.rank());
  const bool fits = call.mine.bytes == blocks.own().length;
  const Pipeline pipeline{blocks.total(), Pipeline::chunk_for(shm, blocks.total())};
  const bool agreed = pipeline.run(
      shm, fits ? Signature::of(Kind::allgather, blocks.digest()) : Signature::odd,
      [&](Count round) {
        const Chunk chunk = Chunk::numbered(round, pipeline.each, pipeline.total);
        const auto [first, length] = chunk.overlap(blocks.own());
        if (!fits || length == 0) return;
        const Count place = shm.layout().window(shm.coming()) + first - chunk.first;
        call.mine.read(first - blocks.own().first, shm.region().write(place, length), length);
      },
      [&](const Chunk& chunk, Count offset) {
        blocks.write(chunk, shm.region().read(offset, chunk.length), shm.size());
      });
  if (!agreed) perform(subteam.by_messages(), call);
}

// A round for each stage of the pb bytes. A rank's blocks pass through its stage in the order of
// their turns, and in turn k the ranks that add up to k meet. So a part of a block has left before
// the part that takes its place arrives.
void alltoall_by_stages(const Subteam& subteam, const Alltoall& call) {
  ShmTeam& shm = subteam.provider()->begin();
  const Layout& layout = shm.layout();
  const int size = shm.size();
  const Count each = call.out[0].bytes;
  const Data out = call.out.pieces().of(call.out.elements(), 0, size);
  const Data in = call.in.pieces().of(call.in.elements(), 0, size);
  const Count start = (size - shm.rank()) % size * each;  // in the buffers, of the block of turn 0
  const auto in_buffers = [&](Count offset) { return (start + offset) % out.bytes; };

  for (Count round = 0; round == 0 || round * layout.stage_bytes() < out.bytes; ++round) {
    const Chunk chunk = Chunk::numbered(round, layout.stage_bytes(), out.bytes);
    std::byte* stage = shm.region().write(layout.stage(shm.rank(), shm.coming()), chunk.length);
    for (Count done = 0; done < chunk.length;) {
      const Count from = in_buffers(chunk.first + done);
      const Count length = std::min(chunk.length - done, out.bytes - from);
      out.read(from, stage + done, length);
      done += length;
    }
    if (round > 0) {
      shm.barrier();
    } else if (!shm.meet(in.bytes == out.bytes ? Signature::of(Kind::alltoall, each)
                                               : Signature::odd)) {
      return perform(subteam.by_messages(), call);
    }
    if (chunk.length == 0) return;
    const Count to = in_buffers(chunk.first);
    int partner = static_cast<int>(to / each);
    for (Count done = 0, within = to % each; done < chunk.length; within = 0) {
      const Count length = std::min(each - within, chunk.length - done);
      in.write(partner * each + within,
               shm.region().read(layout.stage(partner, shm.past()) + done, length), length);
      done += length;
      partner = partner + 1 < size ? partner + 1 : 0;
    }
  }
}

}  // namespace weft::coll::shm
