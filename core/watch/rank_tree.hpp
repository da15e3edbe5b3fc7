#pragma once

#include <algorithm>
#include <vector>

#include "core/runtime/peer.hpp"

namespace weft {

// One rank's place in the binomial tree over a job, whose root is rank 0. Most of its edges are
// within a host, or are ones that collectives use too.
struct RankTree {
  bool is_root() const { return self == 0; }
  PeerId parent() const { return self & (self - 1); }
  // The subtree is this many ranks, from this one on.
  PeerId subtree_size() const { return is_root() ? size : std::min(self - parent(), size - self); }
  std::vector<PeerId> children() const {
    std::vector<PeerId> all;
    for (PeerId step = 1; step < subtree_size(); step *= 2) all.push_back(self + step);
    return all;
  }

  PeerId self;
  PeerId size;
};

}  // namespace weft
