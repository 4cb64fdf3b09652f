#include <gmock/gmock.h>

#include "host/learn/fisher_vector.hpp"
#include "host/runtime/devices.hpp"

namespace relspace {
namespace {

const ProductKernels& products() {
  static const auto backend = open_backend("cpu");
  return *backend->products;
}

Matrix<float> column(const std::vector<float>& values) {
  Matrix<float> matrix(std::ssize(values), 1);
  matrix.values = values;
  return matrix;
}

TEST(Mixture, PosteriorsFollowBayesRule) {
  const Mixture mixture({0.25, 0.75}, column({0, 2}), column({1, 4}));
  const std::vector<Share> shares = mixture.shares(column({1, 30}), products());
  const double first = 0.25 * std::exp(-0.5);
  const double second = 0.75 / 2 * std::exp(-0.125);
  using testing::FieldsAre;
  using testing::FloatNear;
  EXPECT_THAT(shares,
              testing::ElementsAre(FieldsAre(0, 0, FloatNear(first / (first + second), 1e-6)),
                                   FieldsAre(0, 1, FloatNear(second / (first + second), 1e-6)),
                                   FieldsAre(1, 1, 1)));
}

TEST(Mixture, RecoversTwoGaussians) {
  Random random(5);
  Matrix<float> points(4000, 1);
  for (Index i = 0; i < 4000; ++i) {
    points(i, 0) = i % 4 == 0 ? -4 + 0.5 * random.normal() : 3 + random.normal();
  }
  const Mixture mixture = fit_mixture(points, 2, 60, Random(1), products());
  const Index left = mixture.means()(0, 0) < 0 ? 0 : 1;
  EXPECT_NEAR(mixture.weights()[left], 0.25, 0.01);
  EXPECT_NEAR(mixture.means()(left, 0), -4, 0.06);
  EXPECT_NEAR(mixture.means()(1 - left, 0), 3, 0.06);
  EXPECT_NEAR(mixture.variances()(left, 0), 0.25, 0.04);
  EXPECT_NEAR(mixture.variances()(1 - left, 0), 1, 0.1);
}

TEST(Mixture, StaysFiniteOnRepeatedPoints) {
  const Matrix<float> points(3, 2, 7);
  const Mixture mixture = fit_mixture(points, 8, 5, Random(1), products());
  ASSERT_EQ(mixture.weights().size(), 3);
  std::vector<float> vector(12);
  fisher_vector(mixture, points, mixture.shares(points, products()), vector);
  for (const float value : vector) EXPECT_TRUE(std::isfinite(value));
}

// The components lie far apart, so each point belongs to one: z is -2, and then 0.5 and 0.5.
TEST(FisherVector, EqualsTheFormulaWorkedByHand) {
  const Mixture mixture({0.25, 0.75}, column({0, 100}), column({1, 4}));
  const Matrix<float> points = column({-2, 101, 101});
  std::vector<double> expected{-std::sqrt(2 / std::sqrt(0.25)), std::sqrt(3 / std::sqrt(0.5)),
                               std::sqrt(1 / std::sqrt(0.75)), -std::sqrt(1.5 / std::sqrt(1.5))};
  const double lengths[] = {std::hypot(expected[0], expected[1]),
                            std::hypot(expected[2], expected[3])};
  for (Index d = 0; d < 4; ++d)
    expected[d] /= std::sqrt(lengths[d / 2] * (lengths[0] + lengths[1]));
  std::vector<float> vector(4);
  fisher_vector(mixture, points, mixture.shares(points, products()), vector);
  EXPECT_THAT(vector, testing::Pointwise(testing::FloatNear(1e-6), expected));
  fisher_vector(mixture, points, {}, vector);
  EXPECT_THAT(vector, testing::Each(0));
}

}  // namespace
}  // namespace relspace
