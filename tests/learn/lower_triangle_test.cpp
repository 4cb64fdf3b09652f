#include "host/learn/lower_triangle.hpp"

#include <gmock/gmock.h>

#include "base/random.hpp"
#include "host/runtime/devices.hpp"

namespace relspace {
namespace {

// Solves (I + R^T R) x = b for a known x, in three bands, of which the last is short.
TEST(LowerTriangle, SolvesWithTheSameBitsInMemoryAndOnDisk) {
  constexpr Index size = 2 * LowerTriangle::band_rows + 37;
  const auto backend = open_backend("cpu");
  Random random(0);
  Matrix<double> rows(9, size);
  Matrix<double> wanted(size, 2);
  for (Matrix<double>* matrix : {&rows, &wanted}) {
    for (double& value : matrix->values) value = random.normal();
  }
  Matrix<double> given = wanted;
  for (Index c = 0; c < wanted.columns; ++c) {
    for (Index r = 0; r < rows.rows; ++r) {
      double dot = 0;
      for (Index i = 0; i < size; ++i) dot += rows(r, i) * wanted(i, c);
      for (Index i = 0; i < size; ++i) given(i, c) += rows(r, i) * dot;
    }
  }
  const auto solved = [&](const MemoryBudget& budget) {
    LowerTriangle sum(*backend, size, budget, [](Index first, MatrixView<double> band) {
      for (Index i = 0; i < band.rows; ++i) {
        for (Index j = 0; j < band.columns; ++j) band(i, j) = j == first + i ? 1 : 0;
      }
    });
    sum.add_gram(rows, 3);
    LowerTriangle less = sum.copy();
    less.add_gram(rows, -2);
    less.factor();
    Matrix<double> x = given;
    less.solve_rows(x.view().transposed());
    less.solve_transposed(x);
    return x.values;
  };
  const std::vector<double> in_memory = solved({});
  EXPECT_THAT(in_memory, testing::Pointwise(testing::DoubleNear(1e-9), wanted.values));
  EXPECT_EQ(solved({.bytes = 0}), in_memory);
}

}  // namespace
}  // namespace relspace
