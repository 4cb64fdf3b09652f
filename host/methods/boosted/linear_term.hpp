// What the default adds to the paper's votes. Each chosen exemplar, of any class, gives one number:
// how remote an image is from it (SpaceFigures::remoteness). A linear classifier on these numbers
// lets a class be told by its distance from the other classes' exemplars too, which its own votes
// never see. It needs no distance that the votes do not need.
#pragma once

#include "host/learn/normal_equations.hpp"
#include "host/methods/boosted/options.hpp"

namespace relspace {

// For each exemplar, every example's remoteness from it.
using Remoteness = std::vector<std::vector<float>>;

// How many of a class's exemplars take part, the first chosen first. It bounds the cost of the fit.
Index linear_exemplars(int class_count, const BoostedOptions& options);

// Fitted on the examples listed in `training`, and multiplied by options.linear.
LinearFit fit_linear_term(const Remoteness& remoteness, const Examples& examples,
                          std::span<const Index> training, const BoostedOptions& options,
                          const Job& job);

void add_linear_term(const LinearFit& term, const Remoteness& remoteness, Index example,
                     std::span<float> scores);

}  // namespace relspace
