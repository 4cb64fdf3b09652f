#include "host/learn/pca.hpp"

#include <gtest/gtest.h>

#include "base/random.hpp"
#include "host/runtime/job.hpp"

namespace relspace {
namespace {

// Centred, of the given rank, with factors whose size falls as 1 / (1 + r)^decay.
Matrix<float> sample(Index n, Index width, Index rank, double decay) {
  Random random(n + width);
  Matrix<float> rows(n, width);
  for (Index r = 0; r < rank; ++r) {
    std::vector<double> factor(n);
    for (double& value : factor) value = random.normal() / std::pow(1 + r, decay);
    const double mean = std::accumulate(factor.begin(), factor.end(), 0.0) / n;
    for (Index c = 0; c < width; ++c) {
      const double loading = random.normal() / std::sqrt(width);
      for (Index i = 0; i < n; ++i) rows(i, c) += (factor[i] - mean) * loading;
    }
  }
  return rows;
}

double dot(std::span<const float> a, std::span<const float> b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double variance(const Matrix<float>& points, Index axis) {
  double sum = 0;
  for (Index i = 0; i < points.rows; ++i) sum += points(i, axis) * points(i, axis);
  return sum / std::max<Index>(points.rows - 1, 1);
}

struct OnHost {
  Matrix<float> axes;
  Matrix<float> points;
};

OnHost pca(const Matrix<float>& rows, const PcaOptions& options, Index count = 1) {
  const Job job;
  const Pca found = fit_pca(upload(job.backend(), rows), options, count);
  return {found.axes.download(), found.points.download()};
}

TEST(Pca, CountsEveryRowOfALongSample) {
  const Matrix<float> rows = sample(4500, 4, 4, 0.7);
  const Job job;
  const Pca found = fit_pca(upload(job.backend(), rows), {4});
  const std::vector<double> parts = column_moments(found.points).variances;
  double total = 0;
  for (Index axis = 0; axis < rows.columns; ++axis) total += variance(rows, axis) * 4499 / 4500;
  EXPECT_NEAR((parts[0] + parts[1] + parts[2] + parts[3]) / total, 1, 1e-5);
}

TEST(Pca, IsExactWithABasisOfAllColumns) {
  const Matrix<float> rows = sample(90, 70, 70, 0.7);
  const auto [axes, points] = pca(rows, {.dimensions = 10, .steps = 0, .spare_axes = 60});
  // An eigenvector v of the covariance has X'(X v) / (n - 1) = variance * v.
  for (Index a = 0; a < 10; ++a) {
    for (Index c = 0; c < rows.columns; ++c) {
      double sum = 0;
      for (Index i = 0; i < rows.rows; ++i) sum += rows(i, c) * dot(rows.row(i), axes.row(a));
      ASSERT_NEAR(sum / 89, variance(points, a) * axes(a, c), 1e-6);
    }
    EXPECT_NEAR(dot(axes.row(a), axes.row(a)), 1, 1e-6);
  }
}

TEST(Pca, ConvergesToTheExactAxes) {
  const Matrix<float> rows = sample(90, 70, 70, 0.7);
  const OnHost exact = pca(rows, {.dimensions = 10, .spare_axes = 60});
  const OnHost converged = pca(rows, {10, 20});
  const OnHost quick = pca(rows, {10, 2});
  for (Index a = 0; a < 10; ++a) {
    EXPECT_NEAR(std::abs(dot(converged.axes.row(a), exact.axes.row(a))), 1, 1e-4);
    EXPECT_NEAR(variance(converged.points, a) / variance(exact.points, a), 1, 1e-4);
    EXPECT_NEAR(variance(quick.points, a) / variance(exact.points, a), 1, 0.02);
  }
}

TEST(Pca, KeepsAllOfRowsThatSpanFewDimensions) {
  for (const auto& [n, width, rank] :
       {std::tuple(1, 5, 1), {2, 50, 1}, {50, 1, 1}, {9, 40, 8}, {80, 60, 3}, {40, 40, 0}}) {
    const Matrix<float> rows = sample(n, width, rank, 2);
    const auto [axes, points] = pca(rows, {20, 2});
    for (Index i = 0; i < n; ++i) {
      EXPECT_NEAR(dot(points.row(i), points.row(i)), dot(rows.row(i), rows.row(i)), 1e-4);
      for (Index a = 0; a < 20; ++a) ASSERT_NEAR(points(i, a), dot(rows.row(i), axes.row(a)), 1e-5);
    }
  }
}

TEST(Pca, FindsPlantedAxesOfLongRowsInTheirOrder) {
  Random random(1);
  Matrix<float> rows(200, 1000);
  for (float& value : rows.values) value = 0.1 * random.normal();
  for (Index i = 0; i < rows.rows; ++i) {
    rows(i, 700) += i % 2 == 0 ? 9 : -9;
    rows(i, 3) += i % 4 < 2 ? 4 : -4;
  }
  const auto [axes, points] = pca(rows, {2, 4});
  EXPECT_NEAR(std::abs(axes(0, 700)), 1, 0.01);
  EXPECT_NEAR(std::abs(axes(1, 3)), 1, 0.01);
  EXPECT_NEAR(variance(points, 0), 81, 1);
}

TEST(Pca, TakesFewerRowsThanAxes) {
  Matrix<float> rows(2, 1000);
  rows(0, 5) = -1;
  rows(1, 5) = 1;
  const Matrix<float> axes = pca(rows, {3, 4}).axes;
  EXPECT_NEAR(std::abs(axes(0, 5)), 1, 1e-6);
  for (const float value : axes.row(2)) EXPECT_EQ(value, 0);
}

TEST(Pca, GivesEachMatrixOfABatchWhatItGetsAlone) {
  const Matrix<float> second = sample(30, 50, 9, 1);
  Matrix<float> both = sample(30, 50, 20, 0.5);
  both.values.insert(both.values.end(), second.values.begin(), second.values.end());
  both.rows *= 2;
  const OnHost together = pca(both, {4}, 2);
  const OnHost alone = pca(second, {4});
  EXPECT_TRUE(std::ranges::equal(std::span(together.axes.values).last(200), alone.axes.values));
  EXPECT_TRUE(std::ranges::equal(std::span(together.points.values).last(120), alone.points.values));
}

TEST(ColumnMoments, AreThoseOfEveryRow) {
  Matrix<float> rows(601, 2, 50);
  for (Index i = 0; i < rows.rows; ++i) rows(i, 1) = i;
  const Job job;
  const auto [means, variances] = column_moments(upload(job.backend(), rows));
  EXPECT_EQ(means, (std::vector<double>{50, 300}));
  EXPECT_EQ(variances, (std::vector<double>{0, (601 * 601 - 1) / 12.0}));
}

}  // namespace
}  // namespace relspace
