// The nearest-feature search in few dimensions, which skips the boxes that cannot hold a nearest
// row. It finds what a sweep of differences would find, bit for bit.
#pragma once

#include "kernels/cpu/box_tree.hpp"
#include "kernels/cpu/sweep.hpp"

namespace relspace::cpu {

// One direction of one pair of sets.
struct TreeSearch {
  const FeatureSets& query_sets;
  const FeatureSets& target_sets;
  const BoxTree& queries;
  const BoxTree& target;
  bool tracking;
  // Overwritten, if present, in the set's own order; but `second` is left alone, so that refine()
  // doubts nothing. Of float64 only `index` is written: the row that refine() would settle on.
  MinimaView minima;
};

// Searches for one vector of queries, in their tree's order. Returns the work done, as the number
// of rows that a sweep would pass over that vector in the same time.
Index walk_vector(Isa isa, const TreeSearch& search, Index vector);

}  // namespace relspace::cpu
