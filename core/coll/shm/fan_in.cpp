#include "core/coll/shm/fan_in.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <numeric>

#include "core/coll/tree.hpp"

namespace weft::coll::shm {
namespace {

// Builds the tree over a sequence of ranks. A subtree is a run of that sequence.
class FanInBuilder {
 public:
  enum class Order : bool { of_ranks, of_places };

  FanInBuilder(std::span<const Place> places, int rank, Order order)
      : places_(places), order_(order), sequence_(places.size()) {
    std::iota(sequence_.begin(), sequence_.end(), 0);
    if (order == Order::of_places) {
      std::ranges::stable_sort(sequence_, {}, [&](int each) { return places[each]; });
    }
    own_ = static_cast<int>(std::ranges::find(sequence_, rank) - sequence_.begin());
  }

  FanIn build() {
    cell_of({0, size()}, 0);
    return std::move(tree_);
  }

 private:
  struct Run {
    int first;
    int ranks;
  };

  int size() const { return static_cast<int>(sequence_.size()); }
  static int height(Run run) { return std::bit_width(static_cast<unsigned>(run.ranks - 1)); }

  // How many levels of the hardware, from the package down, a rank shares with the one before it.
  int shared_before(int index) const {
    const Place& left = places_[sequence_[index - 1]];
    return static_cast<int>(std::ranges::mismatch(left, places_[sequence_[index]]).in1 -
                            left.begin());
  }
  int shared_within(Run run) const {
    int levels = std::tuple_size_v<Place>;
    for (int i = 1; i < run.ranks; ++i) levels = std::min(levels, shared_before(run.first + i));
    return levels;
  }

  int lower_part(Run run, int shared) const {
    const int middle = lower_half(run.ranks);
    if (order_ == Order::of_ranks) return middle;
    int best = 2 * run.ranks;
    for (int i = 1; i < run.ranks; ++i) {
      const bool nearer = std::abs(i - middle) < std::abs(best - middle);
      if (nearer && shared_before(run.first + i) == shared) best = i;
    }
    return best;
  }

  int cell_of(Run run, int depth) {
    tree_.depth = std::max(tree_.depth, depth);
    if (run.ranks == 1) return sequence_[run.first];
    FanIn::Node node{size() + tree_.nodes++, run.ranks, own_ - run.first};
    // The nodes near the leaves are the full ones.
    const int floor = (height(run) - 1) / FanIn::levels_in_node * FanIn::levels_in_node;
    split(node, run, floor, shared_within(run), depth + 1);
    const int cell = node.cell;
    if (node.position >= 0 && node.position < run.ranks) tree_.path.push_back(std::move(node));
    return cell;
  }

  void split(FanIn::Node& node, Run run, int floor, int shared, int depth) {
    const int lower = lower_part(run, shared);
    for (const Run part : {Run{run.first, lower}, Run{run.first + lower, run.ranks - lower}}) {
      if (height(part) > floor && shared_within(part) == shared) {
        split(node, part, floor, shared, depth);
      } else {
        node.children.push_back({cell_of(part, depth), 0});
      }
    }
    ++node.children.back().merges;
  }

  std::span<const Place> places_;
  Order order_;
  std::vector<int> sequence_;
  int own_;
  FanIn tree_;
};

}  // namespace

FanIn FanIn::in_rank_order(std::span<const Place> places, int rank) {
  return FanInBuilder(places, rank, FanInBuilder::Order::of_ranks).build();
}

FanIn FanIn::by_place(std::span<const Place> places, int rank) {
  return FanInBuilder(places, rank, FanInBuilder::Order::of_places).build();
}

}  // namespace weft::coll::shm
