// A fitted boosted classifier: the exemplars that were chosen, and the discriminants in their
// spaces.
#pragma once

#include "host/methods/boosted/options.hpp"
#include "host/methods/boosted/space_table.hpp"

namespace relspace {

struct Exemplar {
  struct Voter {
    Discriminant discriminant;  // For coordinates less the origin.
    float alpha = 0;            // The alphas of one class add up to 1.
  };

  Index example = 0;  // Its place among the Examples.
  int label = 0;
  Origin origin;
  std::vector<Voter> voters;
  Discriminant remoteness;
  std::vector<float> weights;  // Of its remoteness, in each class's score.
};

class BoostedScorer : public Scorer {
 public:
  // `anchors` has a set for each exemplar.
  BoostedScorer(const ScorerShape& shape, Votes votes, Matching matching, ByChannel anchors,
                std::vector<Exemplar> exemplars, std::vector<float> biases)
      : shape_(shape),
        votes_(votes),
        matching_(std::move(matching)),
        anchors_(std::move(anchors)),
        exemplars_(std::move(exemplars)),
        biases_(std::move(biases)) {}

  static std::shared_ptr<const Scorer> load(const NamedArrays& arrays, const ScorerShape& shape,
                                            Votes votes);
  NamedArrays arrays() const override;

  Matrix<float> scores(const FeatureSets& sets, const Job& job) const override;
  // The same from a table at hand, in which exemplar e has the space spaces[e].
  Matrix<float> scores(const SpaceTable& table, std::span<const Index> spaces,
                       std::span<const Index> targets) const;
  std::optional<Evidence> evidence(const FeatureSets& set, int label,
                                   const Job& job) const override;

 private:
  ScorerShape shape_;
  Votes votes_;
  Matching matching_;
  ByChannel anchors_;
  std::vector<Exemplar> exemplars_;
  std::vector<float> biases_;  // For each class.
};

}  // namespace relspace
