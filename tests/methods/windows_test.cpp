#include "host/methods/joint/windows.hpp"

#include <gmock/gmock.h>

#include <set>

#include "base/random.hpp"
#include "kernels/cpu/backend.hpp"

namespace relspace::joint {
namespace {

// Positions of points lie from 40 to 216.
Matrix<std::uint8_t> scattered(Index count, std::uint64_t seed) {
  Random random(seed);
  Matrix<std::uint8_t> positions(count, 2);
  for (std::uint8_t& value : positions.values) value = 40 + random.below(177);
  return positions;
}

TEST(Windows, HoldAThirdOfThePointsAndAllThatLieNearTheirAnchors) {
  const Matrix<std::uint8_t> anchors = scattered(20'000, 1);
  const Matrix<std::uint8_t> points = scattered(900, 2);
  const auto [windows, order] = Windows::around(anchors, 0.3F);
  EXPECT_EQ(std::set(order.begin(), order.end()).size(), anchors.rows);

  const auto backend = cpu::make_backend(cpu::supported_isas()[0]);
  const auto sets = FeatureSets::of<std::uint8_t>(points.values, 2, std::vector<Index>{0, 900});
  const Matrix<Index> rows =
      windows.choose(sets, 0, upload(*backend, windows.centres)).rows.download();
  EXPECT_LT(rows.columns, 300);
  for (Index w = 0; w < rows.rows; ++w) {
    const std::set held(rows.row(w).begin(), rows.row(w).end());
    for (Index place = windows.offsets[w]; place < windows.offsets[w + 1]; place += 20) {
      const auto anchor = anchors.row(order[place]);
      for (Index i = 0; i < points.rows; ++i) {
        const double gap = std::hypot(points(i, 0) - anchor[0], points(i, 1) - anchor[1]);
        ASSERT_TRUE(gap > 20 || held.contains(i)) << "window " << w << " lacks point " << i;
      }
    }
  }
}

TEST(Windows, AreNotMadeForFewAnchors) {
  const auto [windows, order] = Windows::around(scattered(1000, 3), 0.3F);
  EXPECT_TRUE(windows.centres.empty());
  EXPECT_EQ(order, first_indices(1000));
}

}  // namespace
}  // namespace relspace::joint
