// One set of floats in compact blocks, under a shallow tree of bounding boxes.
#pragma once

#include <relspace/sets.hpp>

#include "kernels/cpu/aligned.hpp"

namespace relspace::cpu {

struct BoxTree {
  static constexpr int fan = 16;  // Entries in a block.

  // Entry i of a level bounds block i of the level below. The entries of level 0 are the rows,
  // which have no `high`. The last entry repeats to the end of its block.
  struct Level {
    Index count;
    AlignedVector<float> low;  // (blocks, dimension, fan)
    AlignedVector<float> high;
    std::vector<std::int32_t> first_rows;  // The least row number within each entry.
  };

  BoxTree(const FeatureSets& sets, Index set);  // The set has rows.

  double centre_at(Index k) const { return centre.empty() ? 0 : centre[k]; }

  Index dimension;
  Index first_row;  // Of the set, within `sets`.
  // Of float64 alone: subtracted from the rows, which are then rounded.
  std::vector<double> centre;
  std::vector<Level> levels;  // The last has one block.
};

}  // namespace relspace::cpu
