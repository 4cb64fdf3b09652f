// Points against centres: a cuBLAS product in double, then one warp for each point's row of it.
#include "kernels/cuda/blas.hpp"
#include "kernels/cuda/context.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/staging.hpp"

namespace relspace::cuda {
namespace {

// Rows in double, each followed by its squared norm.
StreamMatrix<double> widened(Stream& stream, MatrixView<const float> rows) {
  StreamMatrix<double> result = new_matrix<double>(stream, rows.rows, rows.columns + 1);
  const MatrixView<double> wide = result.view;
  for_each_warp(stream, rows.rows, [=] __device__(Index i) {
    double norm = 0;
    for (Index k = lane_number(); k < rows.columns; k += warp_size) {
      const double value = at(rows, i, k);
      at(wide, i, k) = value;
      norm += value * value;
    }
    norm = sum_lanes(norm);
    if (lane_number() == 0) at(wide, i, rows.columns) = norm;
  });
  return result;
}

// The nearest number with 32 bits after its leading one. Whole numbers lie far from a boundary.
__device__ __forceinline__ double rounded(double value) {
  constexpr long long step = 1 << 20;
  return __longlong_as_double((__double_as_longlong(value) + step / 2) & -step);
}

struct Products {
  MatrixView<double> points;
  MatrixView<double> centres;
  MatrixView<double> values;

  // The rounded sum of squared differences. The product gives it wherever its error cannot change
  // the rounding, so a result does not depend on how cuBLAS ordered its sums.
  __device__ double squared_distance(Index i, Index j) const {
    const Index dimension = points.columns - 1;
    const double norms = at(points, i, dimension) + at(centres, j, dimension);
    const double estimate = norms - 2 * at(values, i, j);
    const double error = static_cast<double>(4 * dimension + 16) * 0x1p-53 * norms;
    if (rounded(estimate - error) == rounded(estimate + error)) return rounded(estimate + error);
    double sum = 0;
    for (Index k = 0; k < dimension; ++k) {
      const double difference = at(points, i, k) - at(centres, j, k);
      sum += difference * difference;
    }
    return rounded(sum);
  }
};

struct OwnedProducts {
  StreamMatrix<double> points;
  StreamMatrix<double> centres;
  StreamMatrix<double> values;

  OwnedProducts(Stream& stream, MatrixView<const float> x, MatrixView<const float> c)
      : points(widened(stream, x)),
        centres(widened(stream, c)),
        values(new_matrix<double>(stream, x.rows, c.rows)) {
    multiply<double>(stream, {points.view.column_range(0, x.columns),
                              centres.view.column_range(0, c.columns).transposed(), values.view});
  }
  Products views() const { return {points.view, centres.view, values.view}; }
};

}  // namespace

void gibbs_batch(Stream& stream, MatrixView<const float> points, MatrixView<const float> prototypes,
                 float lambda, MatrixView<float> out) {
  const OwnedProducts owned(stream, points, prototypes);
  const Products products = owned.views();
  for_each_warp(stream, points.rows, [=] __device__(Index i) {
    double* row = &at(products.values, i, 0);
    double least = infinity;
    for (int j = lane_number(); j < out.columns; j += warp_size) {
      row[j] = sqrt(products.squared_distance(i, j));
      least = fmin(least, row[j]);
    }
    // Less the least distance, the largest term is 1, so the sum cannot vanish.
    least = least_of_lanes(least);
    double sum = 0;
    for (int j = lane_number(); j < out.columns; j += warp_size) {
      sum += at(out, i, j) = expf(static_cast<float>(-lambda * (row[j] - least)));
    }
    const auto total = static_cast<float>(sum_lanes(sum));
    for (int j = lane_number(); j < out.columns; j += warp_size) at(out, i, j) /= total;
  });
}

}  // namespace relspace::cuda
