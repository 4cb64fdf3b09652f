// The vocabulary tree of the pyramid match (Grauman and Darrell, 2006): k-means within k-means.
#pragma once

#include <relspace/options.hpp>

#include "base/random.hpp"
#include "kernels/device_matrix.hpp"

namespace relspace {

// A match is worth 2^l if the deepest node that its two points share lies at depth l. That is the
// sum of `gains` from the root to the node. No gain is negative, so the kernel is a sum of
// histogram intersections, and positive semi-definite.
struct PyramidTree {
  Matrix<float> centres;  // These two are as in TreeView.
  std::vector<std::int32_t> children;
  std::vector<std::int32_t> gains;

  Index size() const { return centres.rows; }
  TreeView view() const { return {centres, children}; }
};

// A node with no more points than `branches` is a leaf, unless it is the root: a tree of the root
// alone would only compare the sizes of sets. The nodes of a level are split together.
PyramidTree grow_tree(DeviceMatrix<const float> points, const TreeShape& shape, Random random);

}  // namespace relspace
