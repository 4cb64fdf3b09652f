// Stretching a deep image hides how bright it was: a part that is hot all over looks like a cold
// one. So its levels are compared with those of the good images.
#pragma once

#include "host/methods/method.hpp"

namespace relspace::anomaly {

class LevelNorms {
 public:
  LevelNorms() = default;
  // Empty unless all the listed sets have levels.
  LevelNorms(const FeatureSets& pool, std::span<const Index> listed);
  explicit LevelNorms(const NamedArrays& arrays);
  void save(NamedArrays& arrays) const;

  bool empty() const { return figures_.empty(); }
  // On the scale of scores; 0 if either side has no levels.
  float oddness(const ImageLevels& levels) const;

 private:
  Matrix<float> figures_{0, 2};  // For black, white and the mean: the centre, and the tolerance.
};

}  // namespace relspace::anomaly
