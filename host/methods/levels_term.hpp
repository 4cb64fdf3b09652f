// What the levels of deep images add to the scores of a method that sees only descriptors: a linear
// classifier on their bumps, with the weight that suits the held-out scores best. That may be none.
#pragma once

#include "host/learn/normal_equations.hpp"
#include "host/learn/splits.hpp"
#include "host/methods/level_bumps.hpp"

namespace relspace {

class LevelsTerm {
 public:
  LevelsTerm() = default;  // It adds nothing.
  // Adds its own held-out scores to the method's, which are as in Fit and come from these folds.
  LevelsTerm(const FeatureSets& pool, const Examples& examples, std::span<const Split> folds,
             Matrix<float>& held_out, const Job& job);
  LevelsTerm(const NamedArrays& arrays, int class_count);
  void save(NamedArrays& arrays) const;

  explicit operator bool() const { return bumps_.has_value(); }
  // `scores` has a row for each of the listed sets.
  void add(const FeatureSets& sets, std::span<const Index> listed, Matrix<float>& scores) const;

 private:
  std::optional<LevelBumps> bumps_;
  LinearFit fit_;
};

}  // namespace relspace
