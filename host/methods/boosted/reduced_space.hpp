// A relative space brought down to a few dimensions by PCA of the training examples.
#pragma once

#include <relspace/options.hpp>

#include "host/learn/fisher.hpp"
#include "host/learn/pca.hpp"

namespace relspace {

// What a target's coordinates are measured from.
struct Origin {
  std::vector<float> centre;  // The examples' mean.
  // Stands in where a target lacks the channel: the farthest that any example with it lies.
  std::vector<float> absent;

  void subtract_from(std::span<float> coordinates) const;
};

struct Projection {
  Matrix<float> axes;
  Matrix<float> points;
};

struct ReducedSpace {
  Origin origin;
  Projection projection;  // Its axes take coordinates less the origin, in their own units.
  // Takes the same. The mean distance from the anchors as a multiple of its mean over the examples,
  // less 1, and averaged over the channels.
  Discriminant remoteness;
  std::vector<float> remoteness_of_examples;

  // The same discriminant, for coordinates less the origin in place of reduced points.
  Discriminant expand(const Discriminant& reduced) const;
};

// `rows` is (examples, anchors), and is overwritten. `anchor_counts` has an entry for each channel.
ReducedSpace reduce_space(MatrixView<float> rows, std::span<const Index> anchor_counts,
                          const ReductionOptions& options, const Backend& backend);

}  // namespace relspace
