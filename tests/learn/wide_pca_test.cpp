#include "host/learn/wide_pca.hpp"

#include <gtest/gtest.h>

#include "host/runtime/job.hpp"

namespace relspace {
namespace {

TEST(WidePca, FindsPlantedAxesInTheirOrder) {
  Random random(1);
  Matrix<float> rows(200, 1000);
  for (float& value : rows.values) value = 50 + 0.1 * random.normal();
  for (Index i = 0; i < rows.rows; ++i) {
    rows(i, 700) += i % 2 == 0 ? 9 : -9;
    rows(i, 3) += i % 4 < 2 ? 4 : -4;
  }
  const Pca pca = fit_wide_pca(rows, 2, random, *Job().cpu().products);
  EXPECT_NEAR(std::abs(pca.axes(0, 700)), 1, 0.01);
  EXPECT_NEAR(std::abs(pca.axes(1, 3)), 1, 0.01);
  EXPECT_NEAR(pca.variances[0], 81, 1);
  EXPECT_NEAR(pca.mean[700], 50, 0.05);
}

TEST(WidePca, TakesFewerRowsThanAxes) {
  Matrix<float> rows(2, 1000);
  rows(1, 5) = 2;
  const Pca pca = fit_wide_pca(rows, 3, Random(1), *Job().cpu().products);
  EXPECT_NEAR(std::abs(pca.axes(0, 5)), 1, 1e-6);
  for (const float value : pca.axes.row(2)) EXPECT_EQ(value, 0);
}

}  // namespace
}  // namespace relspace
