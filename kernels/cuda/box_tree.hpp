// Point clouds under trees of bounding boxes, so that a search can skip the rows that are far away.
//
// Each set's rows are put in the order of a k-d tree on their first three coordinates. A box of
// level 1 holds 32 rows in turn, and a box of each further level 32 boxes: one for each lane.
#pragma once

#include "kernels/cuda/gpu.hpp"
#include "kernels/cuda/operands.hpp"
#include "kernels/nearest.hpp"

namespace relspace::cuda {

struct Side;

inline constexpr int box_dimension = 3;
// With more coordinates, boxes around three of them would skip too few rows.
inline constexpr int most_tree_dimensions = 2 * box_dimension;
inline constexpr int box_levels = 4;
inline constexpr int branch_bits = 5;

struct alignas(16) Box {
  float low[box_dimension];
  float high[box_dimension];
  int first_row;  // The least number of its rows, within their set.
};

// All the packed sets, whose numbers and starts count from the first of them.
struct BoxTree {
  const Piece* rows;   // Each set's, sorted, where its own start.
  const int* numbers;  // Of those rows within their sets.
  const Box* boxes[box_levels];

  // Where a set's boxes start within their level.
  static constexpr int first_box(int level, int set, int start) {
    return (start >> (branch_bits * level)) + set;
  }
};

struct OwnedTree {
  BoxTree tree{};
  std::vector<Buffer<void>> owners;
};

constexpr bool may_have_tree(Element element, Index dimension) {
  return !is_integer(element) && dimension <= most_tree_dimensions;
}

// Bytes for each row while a tree is built, beside the sorted copy.
inline constexpr Index tree_bytes = 38;

OwnedTree make_tree(Stream& stream, const Side& all);

}  // namespace relspace::cuda
