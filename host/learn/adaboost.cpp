#include "host/learn/adaboost.hpp"

#include <algorithm>

#include "base/random.hpp"

namespace relspace {
namespace {

constexpr double tie = 1e-12;         // Errors this close are equal.
constexpr double least_error = 1e-3;  // Keeps the alpha of a faultless learner finite.

std::vector<double> first_weights(const std::vector<bool>& positive) {
  const Index positives = std::count(positive.begin(), positive.end(), true);
  const Index negatives = std::ssize(positive) - positives;
  std::vector<double> weights(positive.size());
  for (size_t j = 0; j < weights.size(); ++j) {
    weights[j] = 0.5 / (positive[j] ? positives : negatives);
  }
  return weights;
}

Index best_space(const HostDiscriminants& fisher, const std::vector<Index>& candidates) {
  double least = 1;
  for (const Index space : candidates) least = std::min(least, fisher.error(space));
  return *std::ranges::find_if(candidates,
                               [&](Index space) { return fisher.error(space) <= least + tie; });
}

}  // namespace

std::vector<WeakLearner> boost(std::span<const Matrix<float>> spaces,
                               const std::vector<bool>& positive, const BoostOptions& options,
                               const std::function<void()>& each_round) {
  HostDiscriminants fisher(spaces, positive);
  std::vector<double> added = first_weights(positive);
  fisher.fit(added, 1, options.ridge);

  std::vector<Index> candidates = first_indices(std::ssize(spaces));
  std::vector<WeakLearner> learners;
  double total_alpha = 0;
  while (std::ssize(learners) < options.rounds && !candidates.empty()) {
    each_round();
    const Index space = best_space(fisher, candidates);
    const double error = fisher.error(space);
    if (error >= 0.5 - tie) break;
    const double odds = 1 / std::max(error, least_error) - 1;
    learners.push_back({space, fisher.discriminant(space), static_cast<float>(std::log(odds) / 2)});
    total_alpha += learners.back().alpha;

    if (error == 0) {
      // The weights stay as they are, so this space would be chosen for ever.
      std::erase(candidates, space);
      continue;
    }
    for (Index j = 0; j < std::ssize(added); ++j) {
      added[j] = fisher.misjudges(space, j) ? (odds - 1) * fisher.weights()[j] : 0;
    }
    fisher.fit(added, 1 / (1 + (odds - 1) * error), options.ridge);
  }
  for (WeakLearner& learner : learners) learner.alpha /= total_alpha;
  return learners;
}

}  // namespace relspace
