// Scores to probabilities by temperature scaling (Guo et al., ICML 2017), mixed with even odds:
//   p_c = t exp(s x_c) / sum_k exp(s x_k) + (1 - t) / K
// for the scores x of K classes, a sharpness s > 0 and a trust 0 < t <= 1. The order of the classes
// stays as it is.
#pragma once

#include <relspace/arrays.hpp>

namespace relspace {

struct Calibration {
  double sharpness = 4;  // Unfitted, it spreads scores that lie about 1 apart.
  bool fitted = false;
  double trust = 1;

  // The trust is multiplied by `familiarity`.
  std::vector<float> probabilities(std::span<const float> scores, double familiarity = 1) const;
  double probability(std::span<const float> scores, int label) const;
};

// The class with the largest score; the first on a tie.
int winner(std::span<const float> scores);

// The sharpness under which held-out scores (n, classes) give their labels the highest likelihood,
// every class weighing the same, with full trust. Not fitted unless two classes or more have a row.
Calibration fit_sharpness(const Matrix<float>& scores, std::span<const int> labels);

// The mean negative log-likelihood at that sharpness; 0 if none can be fitted.
double log_loss(const Matrix<float>& scores, std::span<const int> labels);

// As fit_sharpness, with no more trust than the rows have earned. Those of one group count as one
// trial.
Calibration fit_calibration(const Matrix<float>& scores, std::span<const int> labels,
                            std::span<const int> groups);

}  // namespace relspace
