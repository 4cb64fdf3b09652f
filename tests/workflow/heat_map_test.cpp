#include "host/workflow/heat_map.hpp"

#include <gtest/gtest.h>

#include "base/random.hpp"

namespace relspace {
namespace {

TEST(HeatMap, ASpotIsAGaussianAroundItsPlace) {
  // Cells are 5 pixels wide, and the spot is in the middle of cell (10, 20).
  const Evidence::Spot spot{.x = 202.5, .y = 2.5, .radius = 10, .value = 3};
  const Matrix<float> heat = heat_map({&spot, 1}, {100, -50, 320, 160});
  ASSERT_EQ(heat.rows, 32);
  ASSERT_EQ(heat.columns, 64);
  EXPECT_NEAR(heat(10, 20), 3 / (2 * std::numbers::pi * 4), 1e-3);
  EXPECT_NEAR(heat(10, 22) / heat(10, 20), std::exp(-0.5), 1e-5);
  EXPECT_NEAR(heat(6, 20) / heat(10, 20), std::exp(-2), 1e-5);
}

TEST(HeatMap, KeepsTheValueOfAnySpotInAnyFrame) {
  Random random(3);
  const auto any_size = [&] { return static_cast<float>(std::exp(6 * random.normal())); };
  for (int trial = 0; trial < 200; ++trial) {
    const Evidence::Spot spot{any_size() - any_size(), any_size(), trial % 4 * any_size(), -2};
    const Matrix<float> heat = heat_map({&spot, 1}, {0, 0, any_size(), any_size()});
    ASSERT_NEAR(std::reduce(heat.values.begin(), heat.values.end(), 0.0), -2, 1e-4);
  }
}

}  // namespace
}  // namespace relspace
