// The nearest-feature search in few dimensions, which skips the boxes that cannot hold a nearest
// row. It finds what a sweep of differences would find, bit for bit.
#pragma once

#include "kernels/cpu/box_tree.hpp"
#include "kernels/cpu/ranking.hpp"
#include "kernels/cpu/sweep.hpp"

namespace relspace::cpu {

// Some queries against one set, which has a row for each place.
struct TreeSearch {
  const FeatureSets& query_sets;
  const FeatureSets& target_sets;
  const BoxTree& target;
  Index first_query;  // The row of `query_sets` that the ranking starts with.
  Ranking ranking;
  // These two let walk_vector() do less.
  bool tracking = true;  // Whether the ranking's rows are wanted.
  bool may_underflow = true;
};

// Each returns the work done, as the number of rows that a sweep would pass over one vector in the
// same time.

// Finds the nearest row for one vector of queries, in their tree's order.
Index walk_vector(Isa isa, const TreeSearch& search, const BoxTree& queries, Index vector);
// Fills the ranking of one query.
Index walk_row(Isa isa, const TreeSearch& search, Index query);

}  // namespace relspace::cpu
