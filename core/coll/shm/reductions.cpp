#include "core/coll/shm/algorithms.hpp"
#include "core/coll/shm/pipeline.hpp"
#include "core/coll/shm/provider.hpp"

// All of these combine along the tree of core/coll/tree.hpp, as the messages that stand in for them
// do.
namespace weft::coll::shm {
namespace {

// The ranks below a node share its work, each taking a slice of the chunk from every child. A chunk
// rises by one node in each round, and a rank on a short path starts late, so that the children of
// a node are ready together.
class SlicedReduction {
 public:
  SlicedReduction(ShmTeam& shm, const Operands& call)
      : shm_(shm), vector_(call), each_(shm.layout().stage_bytes() / vector_.item_bytes()) {}

  void run(Executor& executor, Kind kind, bool takes_result) const {
    const Count item = vector_.item_bytes();
    const Pipeline pipeline{vector_.count() * item, each_ * item, shm_.tree().depth,
                            kind == Kind::allreduce};
    const bool agreed = pipeline.run(
        shm_, Signature::of(kind, pipeline.total), [&](Count round) { work(round); },
        [&](const Chunk& chunk, Count offset) {
          if (!takes_result) return;
          vector_.write(chunk.first / item, chunk.length / item,
                        shm_.region().read(offset, chunk.length));
        });
    if (!agreed) executor.note(shm_.disagreement());
  }

 private:
  void work(Count round) const {
    const FanIn& tree = shm_.tree();
    Count number = round - (tree.depth - std::ssize(tree.path));
    if (const Chunk own = chunk(number); own.length > 0) {
      vector_.read(own.first, own.length,
                   shm_.region().write(shm_.layout().stage(shm_.rank(), shm_.coming()),
                                       own.length * vector_.item_bytes()));
    }
    for (const FanIn::Node& node : tree.path) combine(node, chunk(--number));
  }

  Chunk chunk(Count number) const { return Chunk::numbered(number, each_, vector_.count()); }

  void combine(const FanIn::Node& node, const Chunk& whole) const {
    const Layout& layout = shm_.layout();
    const Count item = vector_.item_bytes();
    const Chunk slice = whole.share(node.position, node.ranks, share_bytes / item);
    if (slice.length == 0) return;
    const Count offset = slice.first * item;
    const Count bytes = slice.length * item;
    std::array<const std::byte*, 1 << FanIn::levels_in_node> operands;
    for (std::size_t i = 0; const FanIn::Child& child : node.children) {
      operands[i++] = shm_.region().read(layout.stage(child.cell, shm_.past()) + offset, bytes);
    }
    const Count sum = node.ranks == shm_.size() ? layout.window(shm_.coming())
                                                : layout.stage(node.cell, shm_.coming());
    vector_.combine(node.children, operands.data(), shm_.region().write(sum + offset, bytes),
                    slice.length);
  }

  ShmTeam& shm_;
  Vector vector_;
  Count each_;  // items in a chunk
};

}  // namespace

// d steps up and one down.
void barrier_by_counters(const Subteam& subteam, const Barrier& /*call*/) {
  subteam.provider()->begin().barrier();
}

// d steps up, for which only the root waits. The vector fits a cell.
void reduce_by_cells(const Subteam& subteam, const Reduce& call) {
  if (const auto error = subteam.provider()->begin().reduce_to(call.root, Vector(call))) {
    subteam.executor().note(*error);
  }
}

// d + n/stage rounds, about 2n bytes.
void reduce_by_slices(const Subteam& subteam, const Reduce& call) {
  SlicedReduction(subteam.provider()->begin(), call)
      .run(subteam.executor(), Kind::reduce, subteam.rank() == call.root);
}

// n/stage rounds of d steps up and one down, and 8dn bytes for the last rank to come.
void allreduce_by_combining(const Subteam& subteam, const Allreduce& call) {
  ShmTeam& shm = subteam.provider()->begin();
  const Vector vector(call);
  const std::uint64_t signature =
      Signature::of(Kind::allreduce, vector.count() * vector.item_bytes());
  const Count each = shm.layout().stage_bytes() / vector.item_bytes();
  for (Count first = 0; first < vector.count(); first += each) {
    const Contribution own{&vector, first, std::min(each, vector.count() - first)};
    if (!shm.meet(signature, own)) return subteam.executor().note(shm.disagreement());
    vector.write(first, own.count, shm.result(own));
  }
}

// d + n/stage rounds, about 3n bytes.
void allreduce_by_slices(const Subteam& subteam, const Allreduce& call) {
  SlicedReduction(subteam.provider()->begin(), call).run(subteam.executor(), Kind::allreduce, true);
}

}  // namespace weft::coll::shm
