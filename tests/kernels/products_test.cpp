#include <limits>

#include "base/random.hpp"
#include "kernels/device_matrix.hpp"
#include "tests/kernels/conformance.hpp"

namespace relspace {
namespace {

CONFORMANCE_SUITE(Products);

// A matrix inside a larger one, stored by rows or by columns.
template <class T>
struct Embedded {
  Matrix<T> storage;
  MatrixView<T> view;

  template <class Draw>
  Embedded(Index rows, Index columns, bool by_columns, Draw draw)
      : storage((by_columns ? columns : rows) + 2, (by_columns ? rows : columns) + 3) {
    for (T& value : storage.values) value = static_cast<T>(draw());
    view = window(storage, rows, columns, by_columns);
  }
  // The same window on a copy of the storage.
  MatrixView<T> on(const DeviceMatrix<T>& copy) const {
    MatrixView<T> moved = view;
    moved.data = copy.data + (view.data - storage.values.data());
    return moved;
  }

  static MatrixView<T> window(Matrix<T>& all, Index rows, Index columns, bool by_columns) {
    const MatrixView<T> whole = by_columns ? all.view().transposed() : all.view();
    return whole.row_range(1, rows).column_range(1, columns);
  }
};

// Sums of small integers are exact in any order.
template <class T>
void expect_exact(const Backend& backend, Index m, Index n, Index depth, Random& random) {
  const auto small = [&] { return random.below(9) - 4; };
  const Index layout = random.below(8);
  const Index scale = random.below(2) == 0 ? 1 : -2;
  const Index keep = random.below(3);
  const Embedded<T> a(m, depth, (layout & 1) != 0, small);
  const Embedded<T> b(depth, n, (layout & 2) != 0, small);
  const Embedded<T> c(m, n, (layout & 4) != 0, small);
  Matrix<T> expected = c.storage;
  const auto inside = Embedded<T>::window(expected, m, n, (layout & 4) != 0);
  for (Index i = 0; i < m; ++i) {
    for (Index j = 0; j < n; ++j) {
      Index sum = 0;
      for (Index k = 0; k < depth; ++k) sum += static_cast<Index>(a.view(i, k) * b.view(k, j));
      inside(i, j) = scale * sum + keep * inside(i, j);
      if (keep == 0) c.view(i, j) = std::numeric_limits<T>::quiet_NaN();
    }
  }
  const auto its_c = copy_to(backend, c.storage.view());
  backend.products->multiply(a.on(copy_to(backend, a.storage.view())),
                             b.on(copy_to(backend, b.storage.view())), c.on(its_c), T(scale),
                             T(keep));
  EXPECT_TRUE(its_c.download() == expected)
      << m << " x " << depth << " x " << n << ", layout " << layout;
}

TEST_P(Products, MultipliesAKnownCase) {
  Matrix<float> a(2, 3);
  a.values = {1, 2, 3, 4, 5, 6};
  const auto rows = upload(*backend, a);
  const auto c = copy_to(*backend, Matrix<float>(2, 2, 10).view());
  backend->products->multiply(rows, rows.transposed(), c, 2, 1);
  EXPECT_EQ(c.download().values, (std::vector<float>{38, 74, 74, 164}));
}

TEST_P(Products, IsExactOnIntegersInAnyShapeAndLayout) {
  Random random(1);
  const std::vector<Index> sizes{0, 1, 2, 5, 6, 7, 15, 16, 17, 31, 33, 48, 64, 65};
  const auto size = [&] { return sizes[random.below(std::ssize(sizes))]; };
  for (int round = 0; round < 100; ++round) {
    const Index m = size(), n = size(), depth = size();
    expect_exact<float>(*backend, m, n, depth, random);
    expect_exact<double>(*backend, m, n, depth, random);
  }
}

TEST_P(Products, IsExactAcrossBlocks) {
  Random random(2);
  for (const auto& [m, n, depth] : {std::tuple(7, 9, 513), {18, 390, 257}, {1600, 70, 20}}) {
    expect_exact<float>(*backend, m, n, depth, random);
    expect_exact<double>(*backend, m, n, depth, random);
  }
}

TEST_P(Products, GivesARowTheSameBitsAloneAndInABatch) {
  Random random(3);
  const auto normal = [&] { return random.normal(); };
  const Embedded<float> a(600, 99, false, normal);
  const Embedded<float> b(99, 21, true, normal);
  const auto rows = copy_to(*backend, a.view);
  const auto factor = copy_to(*backend, b.storage.view());
  const DeviceMatrix<float> together(*backend, 600, 21);
  const DeviceMatrix<float> apart(*backend, 600, 21);
  backend->products->transform_rows(rows, b.on(factor), together);
  Index first = 0;
  for (const Index count : {1, 1, 17, 300, 256, 25}) {
    backend->products->transform_rows(rows.row_range(first, count), b.on(factor),
                                      apart.row_range(first, count));
    first += count;
  }
  EXPECT_TRUE(together.download() == apart.download());
}

}  // namespace
}  // namespace relspace
