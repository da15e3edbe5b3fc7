#pragma once

#include <span>
#include <vector>

#include "core/coll/shm/layout.hpp"

namespace weft::coll::shm {

// One rank's way up a tree whose leaves are the ranks. A node stands for up to three levels of a
// binary tree, but ends where the ranks below it share one more level of the hardware. So few of
// its children are in another L3 cache, NUMA node or package.
//
// Each rank and each node has a cell. The ranks' come first, and then the root's.
struct FanIn {
  static constexpr int levels_in_node = 3;

  struct Child {
    int cell;
    // With the children's operands pushed on a stack in turn: how often the top two are combined
    // after this one.
    int merges;
  };
  struct Node {
    int cell;
    int ranks;     // below it
    int position;  // of this rank among those
    std::vector<Child> children{};
  };

  // The binary tree is that of core/coll/tree.hpp whatever the places, so a reduction has the same
  // bits as with messages. `places` has one entry for each rank.
  static FanIn in_rank_order(std::span<const Place> places, int rank);
  // The binary tree parts packages first, then NUMA nodes, then caches.
  static FanIn by_place(std::span<const Place> places, int rank);

  std::vector<Node> path;  // from the lowest node to the root
  int depth = 0;           // the longest path of any rank
  int nodes = 0;
};

}  // namespace weft::coll::shm
