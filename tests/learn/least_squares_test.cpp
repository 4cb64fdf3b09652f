#include "host/learn/normal_equations.hpp"

#include <gmock/gmock.h>

#include "base/random.hpp"
#include "host/runtime/devices.hpp"

namespace relspace {
namespace {

TEST(LeastSquares, ClassesWeighTheSameWhateverTheirSize) {
  // Mean 2 and variance 1, so the slope is 1 / (1 + ridge). Class 2 is absent.
  const std::vector<float> x{1, 1, 1, 3};
  const LinearFit fit =
      fit_least_squares(*open_backend("cpu"), {x.data(), 1, 4}, std::vector{0, 0, 0, 1}, 3, 1);
  EXPECT_THAT(fit.weights.values, testing::Pointwise(testing::FloatEq(), {-0.5F, 0.5F, 0.0F}));
  EXPECT_THAT(fit.biases, testing::Pointwise(testing::FloatEq(), {1.0F, -1.0F, -1.0F}));
}

TEST(LeastSquares, TheGradientVanishes) {
  constexpr Index m = 7;
  constexpr Index n = 600;
  Random random(1);
  Matrix<float> x(m, n);
  std::vector<int> labels(n);
  for (Index i = 0; i < n; ++i) {
    labels[i] = i % 3;
    for (Index f = 0; f < m; ++f) x(f, i) = 5 + random.normal() + (f == labels[i] ? 1 : 0);
  }
  const LinearFit fit = fit_least_squares(*open_backend("cpu"), x, labels, 3, 0);
  Matrix<double> gradient(m + 1, 3);
  for (Index i = 0; i < n; ++i) {
    for (int c = 0; c < 3; ++c) {
      double residual = fit.biases[c] - (labels[i] == c ? 1 : -1);
      for (Index f = 0; f < m; ++f) residual += fit.weights(f, c) * x(f, i);
      for (Index f = 0; f <= m; ++f) gradient(f, c) += residual * (f < m ? x(f, i) : 1) / n;
    }
  }
  EXPECT_THAT(gradient.values, testing::Each(testing::DoubleNear(0, 1e-5)));
}

}  // namespace
}  // namespace relspace
