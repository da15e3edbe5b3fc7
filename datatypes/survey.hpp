#pragma once

#include <span>

#include "datatypes/count.hpp"

namespace weft {

// What one pass with vectors finds in an index list of two blocks or more. Sums and products wrap,
// so they mean something only if the extremes are moderate.
struct Survey {
  Count lowest;  // of the displacements
  Count highest;
  Count last_end;  // the highest that a block has
  Count shortest;  // of the lengths
  Count longest;
  Count copies;  // their sum
  Count joints;  // blocks that end where the next one starts
  bool evenly_spaced;
};

// A block ends `length * scale` past its displacement. `lengths` may have one value for all.
Survey survey(std::span<const Count> displacements, std::span<const Count> lengths, Count scale);

}  // namespace weft
