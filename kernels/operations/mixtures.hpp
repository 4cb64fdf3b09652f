// The steps of a Gaussian mixture around MixtureKernels::moments. host/learn/mixture.hpp and
// fisher_vector.hpp have the maths. Every matrix has a column stride of 1.
#pragma once

#include <algorithm>
#include <cmath>

#include "kernels/operations/operation.hpp"

namespace relspace {

struct MixtureView {
  float* weights = nullptr;     // (K)
  MatrixView<float> means;      // (K, D)
  MatrixView<float> variances;  // (K, D)
};

// Writes MomentsTask::terms.
struct WriteMixtureTerms {
  MixtureView mixture;
  MatrixView<float> terms;

  Index tasks() const { return mixture.means.rows; }
  Index task_size() const { return terms.rows; }

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index k, Team team) const {
    const Index width = mixture.means.columns;
    const float* mean = &mixture.means(k, 0);
    const float* variance = &mixture.variances(k, 0);
    team.each(width, [&](Index d) {
      terms(d, k) = mean[d] / variance[d];
      terms(width + d, k) = -0.5F / variance[d];
    });
    const double constant = team.sum(width, [=](Index d) {
      return std::log(double{variance[d]}) + double{mean[d]} * mean[d] / variance[d];
    });
    team.once([&] { terms(2 * width, k) = std::log(double{mixture.weights[k]}) - constant / 2; });
  }
};

// The step that maximises the likelihood, from the moments of `point_count` points. Each component
// also gets one imagined point with its old spread, which keeps a component of few points sound.
struct UpdateMixture {
  MatrixView<const double> moments;  // (K, 2 D + 1)
  Index point_count = 0;
  const float* least_variances = nullptr;  // (D)
  MixtureView mixture;

  Index tasks() const { return moments.rows; }
  Index task_size() const { return moments.columns; }

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index k, Team team) const {
    const Index width = mixture.means.columns;
    const double* sums = &moments(k, 0);
    const double count = sums[2 * width] + 1;
    team.once([&] { mixture.weights[k] = count / (point_count + moments.rows); });
    team.each(width, [&](Index d) {
      const double shift = sums[d] / count;
      const float variance = (sums[width + d] + mixture.variances(k, d)) / count - shift * shift;
      mixture.means(k, d) += shift;
      mixture.variances(k, d) = std::max(variance, least_variances[d]);
    });
  }
};

// From each row of `moments`, which belongs to component row % K, that component's 2 D values of a
// Fisher vector: signed square roots, divided by the root of their length.
struct EncodeComponents {
  MatrixView<const float> moments;
  MixtureView mixture;
  MatrixView<float> encoded;

  Index tasks() const { return moments.rows; }
  Index task_size() const { return moments.columns; }

  template <class Team>
  RELSPACE_PORTABLE void operator()(Index row, Team team) const {
    const Index width = mixture.means.columns;
    const Index k = row % mixture.means.rows;
    const float* sums = &moments(row, 0);
    const float* variance = &mixture.variances(k, 0);
    float* out = &encoded(row, 0);
    const float count = sums[2 * width];
    const float first_gain = 1 / std::sqrt(mixture.weights[k]);
    const float second_gain = 1 / std::sqrt(2 * mixture.weights[k]);
    const float squares = team.sum(width, [=](Index d) {
      const float first = first_gain * sums[d] / std::sqrt(variance[d]);
      const float second = second_gain * (sums[width + d] / variance[d] - count);
      out[d] = std::copysign(std::sqrt(std::abs(first)), first);
      out[width + d] = std::copysign(std::sqrt(std::abs(second)), second);
      return std::abs(first) + std::abs(second);
    });
    const float gain = squares > 0 ? 1 / std::sqrt(std::sqrt(squares)) : 0;
    team.each(width, [=](Index d) {
      out[d] *= gain;
      out[width + d] *= gain;
    });
  }
};

inline constexpr OperationList<WriteMixtureTerms, UpdateMixture, EncodeComponents>
    mixture_operations;

}  // namespace relspace
