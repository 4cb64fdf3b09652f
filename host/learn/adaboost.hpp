// Discrete AdaBoost whose weak learners are Fisher discriminants, one in each of several spaces
// (Ouyang et al., "Boosting Relative Spaces", ACM Multimedia 2008, algorithm 1).
//
// Each side starts with half of the weight. A round fits every space, takes the one of least
// weighted error e, gives it the weight alpha = log((1 - e) / e) / 2, multiplies the weights of the
// examples that it misjudges by exp(2 alpha), and brings the sum of the weights back to 1.
#pragma once

#include <relspace/options.hpp>

#include <cmath>
#include <functional>

#include "host/learn/fisher.hpp"

namespace relspace {

struct WeakLearner {
  Index space = 0;
  Discriminant discriminant;
  float alpha = 0;  // alpha over the sum of all alphas
};

// Each space is (examples, k), and both sides have examples. The learners come in the order chosen,
// and the first space wins a tie. `each_round` may throw, to cancel.
std::vector<WeakLearner> boost(
    std::span<const Matrix<float>> spaces, const std::vector<bool>& positive,
    const BoostOptions& options, const std::function<void()>& each_round = [] {});

// The strong classifier is the sum of alpha * vote(response), from -1 to 1.
inline float vote(float response, Votes votes) {
  if (votes == Votes::tanh) return std::tanh(response);
  return response > 0 ? 1 : -1;
}

}  // namespace relspace
