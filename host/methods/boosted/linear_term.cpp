#include "host/methods/boosted/linear_term.hpp"

#include "base/picked.hpp"

namespace relspace {
namespace {

constexpr Index most_exemplars = 2048;  // The fit's time grows with the cube of this.
constexpr double ridge = 0.03;          // From 0.01 to 0.1 the accuracy hardly moves.

}  // namespace

Index linear_exemplars(int class_count, const BoostedOptions& options) {
  return options.linear > 0 ? std::max<Index>(most_exemplars / class_count, 1) : 0;
}

LinearFit fit_linear_term(const Remoteness& remoteness, const Examples& examples,
                          std::span<const Index> training, const BoostedOptions& options,
                          const Job& job) {
  Matrix<float> features(std::ssize(remoteness), std::ssize(training));
  for (Index e = 0; e < features.rows; ++e) {
    std::ranges::copy(picked(remoteness[e], training), &features(e, 0));
  }
  const Timed timed(job, "linear term", On::backend);
  LinearFit term = fit_least_squares(job.backend(), features, picked(examples.labels, training),
                                     examples.class_count, ridge);
  for (float& weight : term.weights.values) weight *= options.linear;
  for (float& bias : term.biases) bias *= options.linear;
  return term;
}

void add_linear_term(const LinearFit& term, const Remoteness& remoteness, Index example,
                     std::span<float> scores) {
  for (Index c = 0; c < std::ssize(scores); ++c) scores[c] += term.biases[c];
  for (Index e = 0; e < term.weights.rows; ++e) {
    for (Index c = 0; c < std::ssize(scores); ++c) {
      scores[c] += term.weights(e, c) * remoteness[e][example];
    }
  }
}

}  // namespace relspace
