// The nearest-feature search for a set that is too large to be packed whole.
#pragma once

#include "kernels/backend.hpp"

namespace relspace {

// What NearestKernels::nearest gives, from pieces. Everything lies on the host.
struct PiecewiseSearch {
  const NearestKernels& kernels;
  std::function<FeatureSets(const FeatureSets&)> prepared;  // A piece as the kernels take it.
  Measure measure;
  Index neighbors;
  Index piece_rows;
  Index piece_results;  // The most pairs of a row and a target set that are held at a time.
  std::function<void()> checkpoint;

  // Several targets must together fit a piece; a single one may have any size.
  void run(const FeatureSets& queries, const FeatureSets& targets, const NearestOutput& out) const;
};

}  // namespace relspace
