// The fitted joint classifier: one linear score a class, of the standardised vector.
#pragma once

#include "host/methods/joint/standardiser.hpp"

namespace relspace::joint {

class JointScorer : public Scorer {
 public:
  // `slopes` is (classes, width).
  JointScorer(Embedding embedding, Standardiser standardiser, const DeviceMatrix<float>& slopes,
              std::span<const double> biases, Index example_count);
  JointScorer(const NamedArrays& arrays, const ScorerShape& shape);

  Matrix<float> scores(const FeatureSets& sets, std::span<const Index> which, const Job& job) const;
  Matrix<float> scores(const FeatureSets& sets, const Job& job) const override {
    return scores(sets, first_indices(sets.size()), job);
  }
  std::string objection(const FeatureSets& sets, Index set) const override;
  std::optional<BatchScorer> on_backend(const Job& job) const override;
  std::optional<Evidence> evidence(const FeatureSets& set, int label,
                                   const Job& job) const override;
  bool uses_levels() const override;
  NamedArrays arrays() const override;

 private:
  Embedding embedding_;
  Standardiser standardiser_;
  Matrix<std::int16_t> steps_;  // The slopes, each class's in its own unit.
  std::vector<float> units_;
  std::vector<float> biases_;
  Index example_count_ = 0;
};

}  // namespace relspace::joint
