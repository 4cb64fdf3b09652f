// The brightness that stretching takes from a deep image. Its black, its white, their difference
// and its mean are each put on the scale u = asinh(value / unit), which is a logarithm that also
// takes zero and negative values. The vector holds Gaussian bumps exp(-(u - centre)^2 / 2 sigma^2)
// at the examples' quantiles, in two widths. Far from all examples they are all zero, and favour no
// class.
#pragma once

#include "host/methods/method.hpp"

namespace relspace {

// Whether the marked examples are one in `share`, or most of two classes that must be told apart.
bool are_common(const std::vector<bool>& marked, Index share, const Examples& examples);

class LevelBumps {
 public:
  static const Index width;

  // Nothing if the deep examples are mere strays.
  static std::optional<LevelBumps> fit(const FeatureSets& pool, const Examples& examples);
  // The names of its arrays start with `prefix`.
  LevelBumps(const NamedArrays& arrays, const std::string& prefix);
  void save(const std::string& prefix, NamedArrays& arrays) const;

  // A set without levels gets the examples' mean, which is no evidence.
  void write(const ImageLevels& levels, std::span<float> vector) const;

 private:
  explicit LevelBumps(std::span<const ImageLevels> examples);

  double unit_;
  Matrix<double> bumps_;
};

}  // namespace relspace
