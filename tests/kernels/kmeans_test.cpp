#include "kernels/device_matrix.hpp"
#include "tests/kernels/conformance.hpp"
#include "tests/kernels/sample_matrices.hpp"

namespace relspace {
namespace {

CONFORMANCE_SUITE(Kmeans);

struct Result {
  Matrix<float> centres;
  std::vector<std::int32_t> nearest;
};

// The points' rows lie apart, with NaN between them.
Result clustered(const Backend& backend, const Matrix<float>& points, const Matrix<float>& start,
                 int rounds = 0, std::vector<Index> offsets = {}) {
  if (offsets.empty()) offsets = {0, points.rows};
  const DeviceMatrix<const float> wide = upload(backend, framed(points, NAN));
  const DeviceMatrix<float> centres = copy_to(backend, start.view());
  const DeviceMatrix<std::int32_t> nearest(backend, 1, points.rows);
  backend.kmeans->run(
      {wide.column_range(1, points.columns), offsets, rounds, centres, nearest.data});
  return {centres.download(), nearest.download().values};
}

TEST_P(Kmeans, AssignsToTheFirstOfTheNearestCentres) {
  Random random(1);
  for (const auto& [count, clusters, dimension] : {std::tuple(1, 1, 1),
                                                   {7, 11, 100},
                                                   {8, 16, 3},
                                                   {9, 17, 36},
                                                   {31, 33, 33},
                                                   {33, 100, 36},
                                                   {5, 257, 7},
                                                   {513, 2, 2}}) {
    const auto points = whole_matrix<float>(count, dimension, 3, random);
    const auto centres = whole_matrix<float>(clusters, dimension, 3, random);
    EXPECT_EQ(clustered(*backend, points, centres).nearest,
              clustered(*reference, points, centres).nearest)
        << count;
  }
}

TEST_P(Kmeans, AssignsACentreToItselfUnderALargeOffset) {
  Random random(2);
  const Matrix<float> centres = uniform_matrix(40, 8, random, 1e4);
  const std::vector<std::int32_t> nearest = clustered(*backend, centres, centres).nearest;
  for (Index i = 0; i < centres.rows; ++i) EXPECT_EQ(nearest[i], i);
}

// Point i lies at i. From 0 and 1, two centres end at the means of the two halves.
TEST_P(Kmeans, HalvesLongGroupsAndLeavesACentreWithoutPoints) {
  Matrix<float> points(903, 1);
  std::iota(points.values.begin(), points.values.end(), 0);
  const auto start = matrix_of<float>(1, {0, 1, -5000, 602, 603, 9000});
  const Result found = clustered(*backend, points, start, 12, {0, 602, 903});
  EXPECT_EQ(found.centres, matrix_of<float>(1, {150, 451, -5000, 676.5, 827, 9000}));
  EXPECT_EQ(std::ranges::count(found.nearest, 0), 301 + 150);
}

}  // namespace
}  // namespace relspace
