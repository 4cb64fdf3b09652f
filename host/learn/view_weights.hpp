// Weighing several kernels of the same examples, and the ridge, by the held-out scores.
//
// The choice is the most probable one: it minimises the held-out examples' negative log-likelihood,
// at the best temperature and with every class weighing the same, plus a Gaussian prior on the
// logarithms that is centred on the default values. So small sets stay near those.
#pragma once

#include "host/learn/ridge.hpp"
#include "host/runtime/job.hpp"

namespace relspace {

struct Blend {
  std::vector<double> weights;  // One a view; they sum to 1.
  double ridge = 0;
};

// Each view is (n, n), with a mean diagonal of about 1. The default weights are above 0, and are
// kept if fewer than two classes can be held out.
Blend choose_blend(std::span<const Kernel> views, const Blend& defaults,
                   const RidgeProblem& problem, const Job& job);

// Held-out scores flatter the blend that they chose: by 13 points on 20 groups of noise. These come
// from blends that were chosen without the example, a quarter of the folds at a time.
Matrix<float> nested_held_out(std::span<const Kernel> views, const Blend& defaults,
                              const RidgeProblem& problem, const Job& job);

// The most that the two above hold at once, with their views.
double blend_bytes(double examples, double views, bool nested);

}  // namespace relspace
