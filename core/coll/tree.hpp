#pragma once

#include <boost/container/static_vector.hpp>

namespace weft::coll {

// How many of a subtree's ranks its first part has.
inline int lower_half(int ranks) { return ranks - ranks / 2; }

// One rank's place in a tree of depth log p that halves the range of ranks at each level. Whatever
// the root, a subtree is a run of consecutive ranks, so blocks need no rotating and a reduction
// keeps rank order.
struct Tree {
  struct Subtree {
    int top;
    int first;
    int ranks;
  };

  Tree(int size, int rank, int root) : own{root, 0, size} {
    for (Subtree rest = own; rest.ranks > 1;) {
      const int lower = lower_half(rest.ranks);
      const int middle = rest.first + lower;
      Subtree branch{middle, middle, rest.ranks - lower};
      if (rest.top < middle) {
        rest.ranks = lower;
      } else {
        branch = {rest.first, rest.first, lower};
        rest = {rest.top, middle, rest.ranks - lower};
      }
      if (rank == rest.top) {
        children.push_back(branch);
      } else if (rank >= branch.first && rank < branch.first + branch.ranks) {
        parent = rest.top;
        rest = own = branch;
      }
    }
  }

  // The tree of depth p in which each rank's parent is its neighbour on the root's side.
  static Tree chain(int size, int rank, int root) {
    Tree tree(1, 0, 0);
    const int first = rank > root ? rank : 0;
    const int end = rank < root ? rank + 1 : size;
    tree.own = {rank, first, end - first};
    if (rank != root) tree.parent = rank < root ? rank + 1 : rank - 1;
    if (rank + 1 < end) tree.children.push_back({rank + 1, rank + 1, end - rank - 1});
    if (rank > first) tree.children.push_back({rank - 1, first, rank - first});
    return tree;
  }

  bool is_root() const { return parent < 0; }

  int parent = -1;
  Subtree own;
  boost::container::static_vector<Subtree, 31> children;  // the largest first, but for a chain
};

}  // namespace weft::coll
