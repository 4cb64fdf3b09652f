#include "host/learn/ridge.hpp"

#include <gmock/gmock.h>

#include "host/learn/cholesky.hpp"
#include "host/learn/view_weights.hpp"
#include "host/runtime/devices.hpp"

namespace relspace {
namespace {

const Backend& cpu() {
  static const auto backend = open_backend("cpu");
  return *backend;
}

const ProductKernels& products() { return *cpu().products; }

// Column c is raised by `signal` for the examples of class c.
Matrix<double> points_of(const std::vector<int>& labels, Index width, double signal,
                         Random random) {
  Matrix<double> points(std::ssize(labels), width);
  for (double& value : points.values) value = random.normal() / std::sqrt(width);
  for (Index i = 0; i < points.rows; ++i) points(i, labels[i]) += signal;
  return points;
}

Kernel kernel_of(const Matrix<double>& points, std::span<const Index> basis) {
  Matrix<double> dots(points.rows, points.rows);
  products().multiply(points, points.view().transposed(), dots);
  Matrix<float> kernel(points.rows, std::ssize(basis));
  for (Index i = 0; i < kernel.rows; ++i) {
    for (Index j = 0; j < kernel.columns; ++j) kernel(i, j) = dots(i, basis[j]);
  }
  const auto uploaded = upload(cpu(), std::move(kernel));
  return {uploaded, uploaded};
}

Kernel kernel_of(const Matrix<double>& points) {
  return kernel_of(points, first_indices(points.rows));
}

std::vector<int> labels_of(const std::vector<int>& sizes) {
  std::vector<int> labels;
  for (int c = 0; c < std::ssize(sizes); ++c) labels.insert(labels.end(), sizes[c], c);
  return labels;
}

RidgeProblem problem_of(const std::vector<int>& labels, int group_size = 1) {
  std::vector<int> groups(labels.size());
  for (int i = 0; i < std::ssize(groups); ++i) groups[i] = i / group_size;
  return {labels, groups, Random(0)};
}

// Every point's score for class c, from the primal normal equations by Gauss-Jordan elimination.
std::vector<double> primal_scores(const Matrix<double>& points, const RidgeProblem& problem,
                                  double ridge, const std::vector<Index>& left_out, int c) {
  const Index size = points.columns + 1;
  const double classes = problem.class_sizes.size();
  const auto feature = [&](Index i, Index d) { return d < points.columns ? points(i, d) : 1; };
  Matrix<double> system(size, size + 1);
  for (Index d = 0; d < size; ++d) system(d, d) = ridge;
  for (Index i = 0; i < points.rows; ++i) {
    if (std::ranges::count(left_out, i) > 0) continue;
    const double weight = points.rows / (classes * problem.class_sizes[problem.labels[i]]);
    for (Index d = 0; d < size; ++d) {
      for (Index e = 0; e < size; ++e) system(d, e) += weight * feature(i, d) * feature(i, e);
      system(d, size) += weight * feature(i, d) * ((problem.labels[i] == c) - 1 / classes);
    }
  }
  for (Index pivot = 0; pivot < size; ++pivot) {
    for (Index d = 0; d < size; ++d) {
      const double factor = d == pivot ? 0 : system(d, pivot) / system(pivot, pivot);
      for (Index e = 0; e <= size; ++e) system(d, e) -= factor * system(pivot, e);
    }
  }
  std::vector<double> scores(points.rows);
  for (Index i = 0; i < points.rows; ++i) {
    for (Index d = 0; d < size; ++d) scores[i] += feature(i, d) * system(d, size) / system(d, d);
  }
  return scores;
}

TEST(Cholesky, InvertsAtSizesAroundItsBlocks) {
  for (const Index size : {1, 2, 7, 256, 257, 600}) {
    const Matrix<double> points = points_of(std::vector<int>(size), size + 3, 0, Random(size));
    Matrix<double> matrix(size, size);
    products().multiply(points, points.view().transposed(), matrix);
    Matrix<double> errors(size, size);
    for (Index i = 0; i < size; ++i) errors(i, i) = 1;
    products().multiply(inverse(copy_to(cpu(), matrix.view())), matrix, errors, 1, -1);
    const auto [least, most] = std::ranges::minmax(errors.values);
    EXPECT_LT(std::max(-least, most), 1e-8) << size;
  }
}

TEST(RidgeProblem, LeavesOutOneWholeGroupOfEachClassAtATime) {
  const RidgeProblem problem = problem_of(labels_of({8, 8, 8}), 2);
  ASSERT_EQ(problem.folds.size(), 4);
  EXPECT_EQ(problem.held_groups, 12);
  for (const std::vector<Index>& fold : problem.folds) {
    ASSERT_EQ(fold.size(), 6);
    for (Index c = 0; c < 3; ++c) {
      EXPECT_EQ(fold[2 * c] / 8, c);
      EXPECT_EQ(fold[2 * c] / 2, fold[2 * c + 1] / 2);
    }
  }
}

// Ten landmarks span all six features and the constant, so both solvers are exact.
TEST(Ridge, BothSolversEqualRefittingWithoutEachFold) {
  const std::vector<int> labels = labels_of({20, 6, 10});
  const Matrix<double> points = points_of(labels, 6, 0.7, Random(1));
  const RidgeProblem problem = problem_of(labels, 2);
  const std::vector<Index> all = first_indices(36);
  const std::vector<Index> few{0, 3, 9, 12, 21, 24, 30, 33, 34, 35};
  for (const std::vector<Index>& basis : {all, few}) {
    const Kernel kernel = kernel_of(points, basis);
    const Job job({.device = "cpu"});
    const LandmarkKernel stored(36, basis, job,
                                [&](auto /*rows*/) { return kernel_of(points, basis); });
    const RidgeFit fit =
        basis == all ? fit_ridge(kernel, problem, 0.3) : fit_ridge(stored, problem, 0.3);
    for (int c = 0; c < 3; ++c) {
      std::vector<double> held(36);
      double offset = 0;
      for (const std::vector<Index>& fold : problem.folds) {
        const std::vector<double> scores = primal_scores(points, problem, 0.3, fold, c);
        for (const Index i : fold) {
          held[i] = scores[i];
          offset += scores[i] / (3 * problem.class_sizes[labels[i]]);
        }
      }
      const std::vector<double> scores = primal_scores(points, problem, 0.3, {}, c);
      for (Index i = 0; i < 36; ++i) {
        EXPECT_NEAR(fit.held_out(i, c), held[i] - offset, 2e-3);
        double score = fit.biases[c];
        for (Index j = 0; j < std::ssize(basis); ++j) {
          score += kernel.fitted(i, j) * fit.coefficients(j, c);
        }
        EXPECT_NEAR(score, scores[i] - offset, 2e-3);
      }
    }
  }
}

// Left out alone, each example would be given to the other class, which then has one more.
TEST(Ridge, HeldOutScoresOfNoiseAreAtChance) {
  const std::vector<int> labels = labels_of({5, 5});
  Index right = 0;
  for (int seed = 0; seed < 40; ++seed) {
    const Kernel kernel = kernel_of(points_of(labels, 500, 0, Random(seed)));
    const Matrix<float> held = fit_ridge(kernel, problem_of(labels), 0.05).held_out;
    for (Index i = 0; i < 10; ++i) right += held(i, labels[i]) > held(i, 1 - labels[i]);
  }
  EXPECT_NEAR(right / 400.0, 0.5, 0.1);
}

TEST(Ridge, NeverLeavesOutTheOnlyGroupOfAClass) {
  const std::vector<int> labels = labels_of({4, 2, 4});
  const RidgeFit fit =
      fit_ridge(kernel_of(points_of(labels, 9, 1, Random(2))), problem_of(labels, 2), 0.1);
  for (Index i = 0; i < 10; ++i) EXPECT_EQ(std::isnan(fit.held_out(i, 0)), labels[i] == 1);
  for (const double bias : fit.biases) EXPECT_TRUE(std::isfinite(bias));
}

Blend blend_for(const std::vector<int>& labels) {
  const std::vector<Kernel> views{kernel_of(points_of(labels, 60, 0, Random(3))),
                                  kernel_of(points_of(labels, 60, 0.3, Random(4)))};
  return choose_blend(views, {{0.8, 0.2}, 0.1}, problem_of(labels), Job({.device = "cpu"}));
}

TEST(ViewWeights, FavourTheViewThatTellsTheClassesApart) {
  EXPECT_GT(blend_for(labels_of({30, 30, 30})).weights[1], 0.6);
}

TEST(ViewWeights, KeepTheirDefaultsWithOneExampleAClass) {
  const Blend blend = blend_for(labels_of({1, 1, 1}));
  EXPECT_THAT(blend.weights, testing::ElementsAre(0.8, 0.2));
  EXPECT_EQ(blend.ridge, 0.1);
}

}  // namespace
}  // namespace relspace
