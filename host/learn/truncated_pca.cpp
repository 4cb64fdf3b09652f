#include "host/learn/truncated_pca.hpp"

#include <algorithm>

#include "base/random.hpp"
#include "base/vectorized.hpp"
#include "host/learn/pca.hpp"

namespace relspace {
namespace {

constexpr Index spare_axes = 12;

[[gnu::always_inline]] inline float dot(const float* a, const float* b, Index count) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (Index i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

[[gnu::always_inline]] inline void add_multiple(float* to, float factor, const float* from,
                                                Index count) {
#pragma omp simd
  for (Index i = 0; i < count; ++i) to[i] += factor * from[i];
}

RELSPACE_VECTORIZED Matrix<float> signed_sums(MatrixView<const float> rows, Index count) {
  Matrix<float> sums(count, rows.columns);
  Random random(0);
  for (Index i = 0; i < rows.rows; ++i) {
    // Sizes vary too, so that equal rows never cancel.
    const auto factor = static_cast<float>((random.below(2) * 2 - 1) * (1 + random.uniform()));
    add_multiple(&sums(i % count, 0), factor, &rows(i, 0), rows.columns);
  }
  return sums;
}

// Takes from a row its shares of the rows before it. Four at a time, so that their sums overlap.
[[gnu::always_inline]] inline void remove_shares(Matrix<float>& basis, Index i, float* shares) {
  const Index width = basis.columns;
  const Index in_fours = i / 4 * 4;
  float* row = &basis(i, 0);
  for (Index j = 0; j < in_fours; j += 4) {
    const float *a = &basis(j, 0), *b = a + width, *c = b + width, *d = c + width;
    float s0 = 0, s1 = 0, s2 = 0, s3 = 0;
#pragma omp simd reduction(+ : s0, s1, s2, s3)
    for (Index k = 0; k < width; ++k) {
      s0 += row[k] * a[k], s1 += row[k] * b[k], s2 += row[k] * c[k], s3 += row[k] * d[k];
    }
    shares[j] = s0, shares[j + 1] = s1, shares[j + 2] = s2, shares[j + 3] = s3;
  }
  for (Index j = in_fours; j < i; ++j) shares[j] = dot(row, &basis(j, 0), width);
  for (Index j = 0; j < in_fours; j += 4) {
    const float *a = &basis(j, 0), *b = a + width, *c = b + width, *d = c + width;
    const float s0 = shares[j], s1 = shares[j + 1], s2 = shares[j + 2], s3 = shares[j + 3];
#pragma omp simd
    for (Index k = 0; k < width; ++k)
      row[k] = row[k] - s0 * a[k] - s1 * b[k] - s2 * c[k] - s3 * d[k];
  }
  for (Index j = in_fours; j < i; ++j) add_multiple(row, -shares[j], &basis(j, 0), width);
}

// Gram-Schmidt, twice over to undo rounding. A row that the earlier ones span becomes zero.
RELSPACE_VECTORIZED void orthonormalize(Matrix<float>& basis) {
  const Index width = basis.columns;
  std::vector<float> shares(basis.rows);
  for (Index i = 0; i < basis.rows; ++i) {
    float* row = &basis(i, 0);
    // What the second pass still shortens by half was nothing but rounding.
    for (const float least_square : {1e-30F, 0.25F}) {
      remove_shares(basis, i, shares.data());
      const float square = dot(row, row, width);
      const float factor = square > least_square ? 1 / std::sqrt(square) : 0;
      for (Index c = 0; c < width; ++c) row[c] *= factor;
    }
  }
}

// (dimensions, columns of `points`): their principal axes, and then rows of zeros.
Matrix<float> leading_axes(const Matrix<float>& points, Index dimensions,
                           const ProductKernels& products) {
  Matrix<float> scatter(points.columns, points.columns);
  products.multiply(points.view().transposed(), points, scatter);
  Matrix<double> wide(scatter.rows, scatter.columns);
  std::ranges::copy(scatter.values, wide.values.begin());
  const Matrix<double> vectors = symmetric_eigensystem(wide).vectors;
  Matrix<float> axes(dimensions, points.columns);
  std::copy_n(vectors.values.begin(), std::min(vectors.values.size(), axes.values.size()),
              axes.values.begin());
  return axes;
}

}  // namespace

Projection truncated_pca(MatrixView<const float> centred, Index dimensions, Index steps,
                         const ProductKernels& products) {
  const Index size = std::min({dimensions + spare_axes, centred.rows, centred.columns});
  Matrix<float> basis = signed_sums(centred, size);
  Matrix<float> points(centred.rows, size);
  for (Index step = 0;; ++step) {
    orthonormalize(basis);
    products.multiply(centred, basis.view().transposed(), points);
    if (step == steps) break;
    products.multiply(points.view().transposed(), centred, basis, 1.0F / centred.rows);
  }
  const Matrix<float> turn = leading_axes(points, dimensions, products);
  Projection result{{dimensions, centred.columns}, {centred.rows, dimensions}};
  products.multiply(turn, basis, result.axes);
  products.multiply(points, turn.view().transposed(), result.points);
  return result;
}

}  // namespace relspace
