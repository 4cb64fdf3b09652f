#include <algorithm>
#include <array>

#include "tests/kernels/conformance.hpp"
#include "tests/kernels/sample_matrices.hpp"

namespace relspace {
namespace {

CONFORMANCE_SUITE(Context);

// Whether each value is within 1e-5 of the largest in its row.
testing::AssertionResult rows_agree(const Matrix<float>& found, const Matrix<float>& expected) {
  for (Index i = 0; i < expected.rows; ++i) {
    const float bound = 1e-5F * std::ranges::max(expected.row(i));
    for (Index k = 0; k < expected.columns; ++k) {
      if (std::abs(found(i, k) - expected(i, k)) <= bound) continue;
      return testing::AssertionFailure()
             << found(i, k) << " for " << expected(i, k) << " at " << i << ", " << k;
    }
  }
  return testing::AssertionSuccess();
}

Matrix<float> gibbs(const Backend& backend, const Matrix<float>& points,
                    const Matrix<float>& prototypes, float lambda) {
  Matrix<float> out(points.rows, prototypes.rows, NAN);
  backend.context->gibbs(points, prototypes, lambda, out);
  return out;
}

struct Scene {
  Matrix<float> values;
  Matrix<float> positions;
  std::vector<Index> offsets{0, values.rows};
  std::vector<Index> centres = first_indices(values.rows);

  Matrix<float> sums(const Backend& backend, int parts, float alpha, bool squared = false) const {
    Matrix<float> out(parts * std::ssize(centres), values.columns, NAN);
    backend.context->context_sums(
        {values, positions, offsets, centres, alpha, squared, parts, out});
    return out;
  }
};

// On a small grid, many points coincide or lie on each other's diagonals.
Scene random_scene(const std::vector<Index>& sizes, Index columns, Random& random) {
  std::vector<Index> offsets{0};
  for (const Index size : sizes) offsets.push_back(offsets.back() + size);
  return {uniform_matrix(offsets.back(), columns, random),
          whole_matrix<float>(offsets.back(), 2, 12, random), offsets};
}

// Points, centres, dimension.
constexpr std::array<std::array<Index, 3>, 9> shapes{{{0, 3, 2},
                                                      {1, 1, 1},
                                                      {7, 11, 100},
                                                      {8, 16, 3},
                                                      {9, 17, 36},
                                                      {31, 33, 33},
                                                      {33, 100, 36},
                                                      {5, 257, 7},
                                                      {513, 2, 2}}};

TEST_P(Context, GivesAKnownGibbsDistribution) {
  // The distances are 0, 1 and 5, and each unit halves the weight.
  const auto found = gibbs(*backend, matrix_of<float>(2, {1, 1}),
                           matrix_of<float>(2, {1, 1, 1, 2, 4, 5}), std::log(2.0F));
  EXPECT_TRUE(rows_agree(found, matrix_of<float>(3, {32 / 49.0F, 16 / 49.0F, 1 / 49.0F})));
}

TEST_P(Context, GibbsRowsMatchTheReferenceAndSumToOne) {
  Random random(3);
  for (const auto& [count, prototypes, dimension] : shapes) {
    const double offset = count % 2 == 0 ? 0 : 1000;
    Matrix<float> points = uniform_matrix(count, dimension, random, offset);
    const Matrix<float> centres = uniform_matrix(prototypes, dimension, random, offset);
    if (count > 0) std::ranges::copy(centres.row(prototypes - 1), points.row(0).begin());
    const float lambda = 5 / std::sqrt(dimension / 6.0F);
    const Matrix<float> found = gibbs(*backend, points, centres, lambda);
    EXPECT_TRUE(rows_agree(found, gibbs(*reference, points, centres, lambda))) << count;
    for (Index i = 0; i < count; ++i) {
      EXPECT_NEAR(std::accumulate(found.row(i).begin(), found.row(i).end(), 0.0), 1, 1e-5);
    }
  }
}

TEST_P(Context, GibbsHoldsForPointsNearPrototypesOfFarClusters) {
  Random random(10);
  for (const auto& [prototypes, dimension] : {std::pair(40, 24), {600, 7}}) {
    const auto clustered = [&, columns = dimension](Index rows) {
      Matrix<float> matrix = uniform_matrix(rows, columns, random);
      for (Index i = 0; i < rows; ++i) matrix(i, i % 3) += 300;
      return matrix;
    };
    const Matrix<float> points = clustered(20);
    const Matrix<float> centres = clustered(prototypes);
    for (const float lambda : {0.01F, 4.0F}) {
      EXPECT_TRUE(rows_agree(gibbs(*backend, points, centres, lambda),
                             gibbs(*reference, points, centres, lambda)))
          << prototypes << ", " << lambda;
    }
  }
}

TEST_P(Context, SumsOfManyColumnsAndOfValuesOfAnySize) {
  Random random(11);
  Scene scene = random_scene({140, 3}, 270, random);
  // Most points are 0, so their sums come from tiny weights of huge values.
  for (Index i = 0; i < scene.values.rows; ++i) {
    for (float& value : scene.values.row(i)) value *= i % 20 == 0 ? 1e12F : 0;
  }
  EXPECT_TRUE(rows_agree(scene.sums(*backend, 1, 3), scene.sums(*reference, 1, 3)));
}

TEST_P(Context, GibbsHoldsAtTheExtremesOfLambda) {
  const auto points = matrix_of<float>(1, {-500, 9});
  const auto prototypes = matrix_of<float>(1, {0, 10});
  EXPECT_TRUE(rows_agree(gibbs(*backend, points, prototypes, 0), Matrix<float>(2, 2, 0.5)));
  EXPECT_TRUE(
      rows_agree(gibbs(*backend, points, prototypes, 1e6), matrix_of<float>(2, {1, 0, 0, 1})));
}

TEST_P(Context, SplitsAKnownContextIntoParts) {
  // The centre, then points on it, left, on two diagonals, above and below. Each has its column.
  Scene scene{Matrix<float>(7, 7), matrix_of<float>(2, {5, 5, 5, 5, 4, 5, 6, 4, 4, 6, 5, 3, 6, 7})};
  for (Index i = 0; i < 7; ++i) scene.values(i, i) = 1;
  scene.centres = {0};
  const auto expected = matrix_of<float>(7, {1, 1, 0.5, 0.25, 0.25, 0,      0,  //
                                             1, 0, 0,   0,    0,    0.0625, 0,  //
                                             1, 0, 0,   0,    0,    0,      0.03125});
  EXPECT_TRUE(rows_agree(scene.sums(*backend, 3, std::log(2.0F), true), expected));
  EXPECT_NEAR(scene.sums(*backend, 1, std::log(2.0F))(0, 5), 0.25, 1e-6);
}

TEST_P(Context, SumsMatchTheReference) {
  Random random(4);
  const std::vector<Scene> scenes{random_scene({}, 3, random),
                                  random_scene({0, 1, 0, 3, 4, 5, 0}, 100, random),
                                  random_scene({15, 16, 17}, 33, random),
                                  random_scene({33, 65}, 1, random),
                                  random_scene({9}, 129, random),
                                  random_scene({2, 257}, 5, random)};
  for (const Scene& scene : scenes) {
    for (const int parts : {1, 3}) {
      const bool squared = (parts == 1) == (scene.values.rows % 2 == 0);
      EXPECT_TRUE(rows_agree(scene.sums(*backend, parts, 0.2, squared),
                             scene.sums(*reference, parts, 0.2, squared)))
          << scene.values.rows << " points, " << parts << " parts";
    }
  }
}

TEST_P(Context, SumsHoldAtTheExtremesOfAlpha) {
  Random random(5);
  const Scene scene = random_scene({20}, 4, random);
  for (const float alpha : {0.0F, 1e30F}) {
    EXPECT_TRUE(rows_agree(scene.sums(*backend, 3, alpha), scene.sums(*reference, 3, alpha)));
  }
}

TEST_P(Context, SumsOfALargeSetKeepTheirPrecision) {
  Random random(6);
  Scene scene = random_scene({20'000}, 2, random);
  scene.centres = {0, 19'999};
  EXPECT_TRUE(rows_agree(scene.sums(*backend, 3, 0.01), scene.sums(*reference, 3, 0.01)));
}

TEST_P(Context, ASumDependsOnItsOwnSetAlone) {
  Random random(7);
  Scene all = random_scene({21, 6, 40}, 10, random);
  all.centres = {2, 27, 30, 66};
  const auto last_rows = [](const Matrix<float>& matrix) {
    return matrix_of<float>(matrix.columns, {&matrix(27, 0), &matrix.values.back() + 1});
  };
  const Matrix<float> together = all.sums(*backend, 3, 0.1);
  const Matrix<float> alone =
      Scene{last_rows(all.values), last_rows(all.positions)}.sums(*backend, 3, 0.1);
  for (Index part = 0; part < 3; ++part) {
    for (Index m = 1; m < 4; ++m) {
      EXPECT_TRUE(std::ranges::equal(together.row(4 * part + m),
                                     alone.row(40 * part + all.centres[m] - 27)));
    }
  }
}

TEST_P(Context, MovingOrShufflingThePointsChangesNothing) {
  for (int seed = 0; seed < 4; ++seed) {
    Random random(seed);
    const Scene scene = random_scene({1 + random.below(40)}, 6, random);
    const Matrix<float> sums = scene.sums(*backend, 3, 0.3);
    const Index count = scene.values.rows;

    Scene moved = scene;
    const Matrix<float> shift = whole_matrix<float>(1, 2, 5000, random);
    for (Index i = 0; i < 2 * count; ++i) moved.positions.values[i] -= shift.values[i % 2];
    EXPECT_EQ(moved.sums(*backend, 3, 0.3), sums);

    std::vector<Index> order = first_indices(count);
    random.shuffle(order);
    Scene shuffled = scene;
    Matrix<float> expected = sums;
    for (Index i = 0; i < count; ++i) {
      std::ranges::copy(scene.values.row(order[i]), shuffled.values.row(i).begin());
      std::ranges::copy(scene.positions.row(order[i]), shuffled.positions.row(i).begin());
      for (Index first = 0; first < 3 * count; first += count) {
        std::ranges::copy(sums.row(first + order[i]), expected.row(first + i).begin());
      }
    }
    EXPECT_TRUE(rows_agree(shuffled.sums(*backend, 3, 0.3), expected));
  }
}

TEST_P(Context, ThePartsAddUpToTheWholeAndTwiceThePointItself) {
  for (int seed = 0; seed < 4; ++seed) {
    Random random(seed);
    const Scene scene = random_scene({random.below(30), 1 + random.below(30)}, 6, random);
    const Matrix<float> parts = scene.sums(*backend, 3, 0.2, seed % 2 == 0);
    Matrix<float> whole = scene.sums(*backend, 1, 0.2, seed % 2 == 0);
    Matrix<float> added = whole;
    const size_t size = whole.values.size();
    for (size_t i = 0; i < size; ++i) {
      added.values[i] = parts.values[i] + parts.values[size + i] + parts.values[2 * size + i];
      whole.values[i] += 2 * scene.values.values[i];
    }
    EXPECT_TRUE(rows_agree(added, whole));
  }
}

TEST_P(Context, TakesTheBackEndsOwnMemory) {
  Random random(8);
  Scene scene = random_scene({9, 14}, 5, random);
  const Matrix<float> points = uniform_matrix(23, 4, random);
  const Matrix<float> prototypes = uniform_matrix(5, 4, random);
  scene.values = gibbs(*backend, points, prototypes, 3);

  const DeviceMatrix<float> its_points = copy_to(*backend, points.view());
  const DeviceMatrix<float> its_prototypes = copy_to(*backend, prototypes.view());
  const DeviceMatrix<float> positions = copy_to(*backend, scene.positions.view());
  const DeviceMatrix<float> values(*backend, 23, 5);
  const DeviceMatrix<float> sums(*backend, 3 * 23, 5);
  backend->context->gibbs(its_points.view(), its_prototypes.view(), 3, values.view());
  backend->context->context_sums(
      {values.view(), positions.view(), scene.offsets, scene.centres, 0.1, false, 3, sums.view()});
  EXPECT_EQ(sums.download(), scene.sums(*backend, 3, 0.1));
}

TEST_P(Context, TakesRowsThatLieApart) {
  Random random(9);
  Scene scene = random_scene({13}, 5, random);
  const Matrix<float> points = uniform_matrix(13, 4, random);
  const Matrix<float> prototypes = uniform_matrix(5, 4, random);
  scene.values = gibbs(*backend, points, prototypes, 3);

  auto its_points = framed(points, NAN);
  auto its_prototypes = framed(prototypes, NAN);
  auto positions = framed(scene.positions, NAN);
  Matrix<float> values(13, 7, -1);
  Matrix<float> sums(3 * 13, 7, -1);
  backend->context->gibbs(inside(its_points), inside(its_prototypes), 3, inside(values));
  backend->context->context_sums({inside(values), inside(positions), scene.offsets, scene.centres,
                                  0.1, false, 3, inside(sums)});
  EXPECT_EQ(values, framed(scene.values, -1.0F));
  EXPECT_EQ(sums, framed(scene.sums(*backend, 3, 0.1), -1.0F));
}

}  // namespace
}  // namespace relspace
