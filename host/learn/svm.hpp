// Support vector machines on a precomputed kernel, one for each class against all the others.
// LIBSVM solves them; only the dual weights are kept.
#pragma once

#include <relspace/options.hpp>

#include "host/runtime/job.hpp"

namespace relspace {

// The score of x for class c is biases[c] + sum over examples e of weights(c, e) k(x, e).
struct Svms {
  Matrix<float> weights;
  std::vector<float> biases;

  // From k (items, examples) to (items, classes).
  Matrix<float> scores(MatrixView<const float> kernel) const;
};

struct SvmFit {
  Svms svms;
  // (examples, classes): each example's scores when its fold is left out. A row is NaN where that
  // leaves the example's class, or all the other classes, without any.
  Matrix<float> held_out;
};

// What fit_svms holds for this many examples, the kernel included.
Index svm_bytes(Index examples);

// Labels and folds count from 0. There are two classes or more, and none is absent.
SvmFit fit_svms(MatrixView<const float> kernel, std::span<const int> labels,
                std::span<const int> folds, const SvmOptions& options, const Job& job);

}  // namespace relspace
