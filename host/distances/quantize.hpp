// Floats as 8 bits: x_k is about origin_k + step q_k. One step serves every dimension, so that a
// distance between codes is a distance between values, divided by the step.
#pragma once

#include <relspace/distances.hpp>

#include "host/runtime/job.hpp"

namespace relspace {

struct Levels {
  std::vector<double> origin;
  double step = 1;
  bool arbitrary = false;  // All rows were the same, so nothing chose the step.

  // The finest that cover every value of `parts`, which lie on the host. If they are too coarse to
  // tell the rows apart, there are none, and a warning names the value that is most to blame.
  static std::optional<Levels> covering(std::span<const NamedSets> parts, const Job& job);
};

// Names the value of `parts` that lies farthest from its dimension's `centre`, and where it is.
std::string outlier_in(std::span<const NamedSets> parts, std::span<const double> centre);

struct Quantized {
  FeatureSets sets;
  double largest_error = 0;  // The farthest that a row has moved.
};

// A value beyond the levels takes the nearest.
Quantized quantize(const FeatureSets& sets, const Levels& levels, const Job& job);

}  // namespace relspace
