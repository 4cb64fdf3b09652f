#include "host/learn/kmeans.hpp"

#include <gmock/gmock.h>

#include "base/parallel.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/reassigner.hpp"
#include "kernels/reference/centres.hpp"

namespace relspace {
namespace {

const auto backend = cpu::make_backend(cpu::supported_isas()[0]);

Clustering cluster(const Matrix<float>& points, Index clusters, std::uint64_t seed = 0) {
  return kmeans(upload(*backend, points), clusters, 200, Random(seed));
}

Matrix<float> scattered(Index rows, Index columns) {
  Random random(1);
  Matrix<float> points(rows, columns);
  for (float& value : points.values) value = 1000 + random.normal();
  return points;
}

TEST(Kmeans, FindsTwoGroups) {
  Matrix<float> points(6, 1);
  points.values = {0, 100, 1, 102, 2, 104};
  for (int seed = 0; seed < 10; ++seed) {
    EXPECT_THAT(cluster(points, 2, seed).centres.values, testing::UnorderedElementsAre(1, 102));
  }
}

TEST(Kmeans, EndsWithEachCentreAtTheMeanOfThePointsNearestToIt) {
  const Matrix<float> points = scattered(600, 3);
  const auto [centres, nearest] = cluster(points, 7);
  ASSERT_EQ(centres.rows, 7);
  Matrix<double> offsets(7, 3);
  for (Index i = 0; i < points.rows; ++i) {
    ASSERT_EQ(nearest[i], reference::nearest_centre(points.row(i), centres));
    for (Index d = 0; d < 3; ++d) offsets(nearest[i], d) += points(i, d) - centres(nearest[i], d);
  }
  EXPECT_THAT(offsets.values, testing::Each(testing::DoubleNear(0, 0.01)));
}

TEST(Kmeans, KeepsEachOfFewDistinctPoints) {
  Matrix<float> points(500, 1, 7);
  points(123, 0) = 9;
  EXPECT_THAT(cluster(points, 11).centres.values, testing::UnorderedElementsAre(7, 9));
}

TEST(Kmeans, DependsOnTheSeedButNotOnThreads) {
  const Matrix<float> points = scattered(3000, 5);
  Clustering alone;
  with_threads(1, [&] { alone = cluster(points, 20); });
  EXPECT_EQ(alone.centres, cluster(points, 20).centres);
  EXPECT_NE(alone.centres, cluster(points, 20, 1).centres);
}

TEST(Kmeans, GivesEachGroupWhatItGetsAlone) {
  const Matrix<float> points = scattered(700, 4);
  const std::vector<Index> offsets{0, 3, 400, 700};
  const auto all = upload(*backend, points);
  const auto together = kmeans(all, offsets, 5, 6, std::vector{Random(0), Random(1), Random(2)});
  for (Index g = 0; g < 3; ++g) {
    const Clustering alone =
        kmeans(all.slice(offsets[g], offsets[g + 1] - offsets[g]), 5, 6, Random(g));
    EXPECT_EQ(together[g].centres, alone.centres);
    EXPECT_EQ(together[g].nearest, alone.nearest);
  }
}

// Whole numbers make ties, and the extreme scales make squares vanish or overflow.
TEST(Reassigner, GivesWhatAFullSearchGivesHoweverTheCentresMove) {
  Random random(2);
  for (const cpu::Isa isa : cpu::supported_isas()) {
    for (const float scale : {1.0F, 1.0F, 1.0F, 1e-23F, 1e-19F, 2e18F}) {
      Matrix<float> points(600, 1 + random.below(6));
      Matrix<float> centres(1 + random.below(40), points.columns);
      for (float& value : points.values) value = scale * random.below(20);
      for (float& value : centres.values) value = scale * random.below(20);
      cpu::Reassigner assigner(isa, points);
      for (const double step : {0.0, 0.0, 1e-6, 0.5, 1e-3, 0.1, 0.1, 0.1, 9.0, 0.01, 0.3}) {
        for (float& value : centres.values) value += scale * step * (random.below(3) - 1);
        std::vector<std::int32_t> expected(points.rows);
        cpu::Centres(isa, centres).assign(points, first_indices(points.rows), expected);
        ASSERT_EQ(assigner.assign(centres), expected) << scale << ", " << step;
      }
    }
  }
}

}  // namespace
}  // namespace relspace
