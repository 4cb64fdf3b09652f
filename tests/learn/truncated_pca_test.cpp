#include "host/learn/truncated_pca.hpp"

#include <gtest/gtest.h>

#include "base/random.hpp"
#include "host/learn/pca.hpp"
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

TEST(Pca, CountsEveryRowOfALongSample) {
  const Job job;
  const Matrix<float> rows = sample(4500, 4, 4, 0.7);
  double total = 0;
  for (Index axis = 0; axis < rows.columns; ++axis) total += variance(rows, axis);
  const std::vector<float> parts = fit_pca(rows, rows.columns, *job.cpu().products).variances;
  EXPECT_NEAR((parts[0] + parts[1] + parts[2] + parts[3]) / total, 1, 1e-5);
}

TEST(TruncatedPca, ConvergesToTheFullEigensystem) {
  const Job job;
  const Matrix<float> rows = sample(90, 70, 70, 0.7);
  const Pca exact = fit_pca(rows, 10, *job.cpu().products);
  const Projection converged = truncated_pca(rows, 10, 20, *job.cpu().products);
  const Projection quick = truncated_pca(rows, 10, 2, *job.cpu().products);
  for (Index a = 0; a < 10; ++a) {
    EXPECT_NEAR(std::abs(dot(converged.axes.row(a), exact.axes.row(a))), 1, 1e-4);
    EXPECT_NEAR(variance(converged.points, a) / exact.variances[a], 1, 1e-4);
    EXPECT_NEAR(variance(quick.points, a) / exact.variances[a], 1, 0.02);
  }
}

TEST(TruncatedPca, KeepsAllOfRowsThatSpanFewDimensions) {
  const Job job;
  for (const auto& [n, width, rank] :
       {std::tuple(1, 5, 1), {2, 50, 1}, {50, 1, 1}, {9, 40, 8}, {80, 60, 3}, {40, 40, 0}}) {
    const Matrix<float> rows = sample(n, width, rank, 2);
    const auto [axes, points] = truncated_pca(rows, 20, 2, *job.cpu().products);
    for (Index i = 0; i < n; ++i) {
      EXPECT_NEAR(dot(points.row(i), points.row(i)), dot(rows.row(i), rows.row(i)), 1e-4);
      for (Index a = 0; a < 20; ++a) ASSERT_NEAR(points(i, a), dot(rows.row(i), axes.row(a)), 1e-5);
    }
  }
}

}  // namespace
}  // namespace relspace
