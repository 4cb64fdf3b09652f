#include "host/methods/boosted/reduced_space.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/vectorized.hpp"

namespace relspace {
namespace {

struct ColumnFigures {
  Origin origin;
  std::vector<double> variances;
};

RELSPACE_VECTORIZED ColumnFigures measure_columns(MatrixView<const float> rows) {
  const Index m = rows.columns;
  std::vector<float> largest(m);
  std::vector<float> missing(m);
  std::vector<double> sums(m);
  std::vector<double> squares(m);
  for (Index i = 0; i < rows.rows; ++i) {
    const float* row = &rows(i, 0);
#pragma omp simd
    for (Index k = 0; k < m; ++k) {
      const float value = row[k] < INFINITY ? row[k] : 0;
      missing[k] += row[k] < INFINITY ? 0.0F : 1.0F;
      largest[k] = value > largest[k] ? value : +largest[k];
      sums[k] += value;
      squares[k] += double{value} * value;
    }
  }
  ColumnFigures figures{{std::vector<float>(m), largest}, std::vector<double>(m)};
  for (Index k = 0; k < m; ++k) {
    const double far = largest[k];
    const double mean = (sums[k] + missing[k] * far) / rows.rows;
    figures.origin.centre[k] = mean;
    figures.variances[k] = (squares[k] + missing[k] * far * far) / rows.rows - mean * mean;
  }
  return figures;
}

// For each column, value_of(the sum of `terms` over the columns of its part).
template <class T, class ValueOf>
std::vector<float> by_part(const std::vector<T>& terms, std::span<const Index> parts,
                           ValueOf value_of) {
  std::vector<float> values;
  for (const Index size : parts) {
    const auto first = terms.begin() + values.size();
    values.insert(values.end(), size, value_of(std::accumulate(first, first + size, 0.0)));
  }
  return values;
}

// 0 for lengths so small that the discriminants' floats would overflow.
double inverse_length(double length) { return length > 1e-20 ? 1 / length : 0; }

RELSPACE_VECTORIZED void scale_columns(MatrixView<float> rows, const float* factors) {
  for (Index i = 0; i < rows.rows; ++i) {
    float* row = &rows(i, 0);
#pragma omp simd
    for (Index k = 0; k < rows.columns; ++k) row[k] *= factors[k];
  }
}

RELSPACE_VECTORIZED void subtract(const float* centre, const float* absent, std::span<float> row) {
#pragma omp simd
  for (size_t k = 0; k < row.size(); ++k) {
    const float far = absent[k];
    row[k] = (row[k] < INFINITY ? +row[k] : far) - centre[k];
  }
}

}  // namespace

void Origin::subtract_from(std::span<float> coordinates) const {
  subtract(centre.data(), absent.data(), coordinates);
}

Discriminant ReducedSpace::expand(const Discriminant& reduced) const {
  const Matrix<float>& axes = projection.axes;
  Discriminant full{std::vector<float>(axes.columns), reduced.bias};
  for (Index a = 0; a < axes.rows; ++a) {
    for (Index k = 0; k < axes.columns; ++k) full.direction[k] += reduced.direction[a] * axes(a, k);
  }
  return full;
}

ReducedSpace reduce_space(MatrixView<float> rows, std::span<const Index> anchor_counts,
                          const ReductionOptions& options, const Backend& backend) {
  auto [origin, variances] = measure_columns(rows);
  const std::vector<float> factors =
      by_part(variances, options.balance ? anchor_counts : std::span(&rows.columns, 1),
              [](double variance) { return inverse_length(std::sqrt(std::abs(variance))); });
  const Index channels = std::ssize(anchor_counts) - std::ranges::count(anchor_counts, 0);
  Discriminant remoteness{by_part(origin.centre, anchor_counts,
                                  [&](double sum) { return inverse_length(sum) / channels; })};
  for (Index i = 0; i < rows.rows; ++i) origin.subtract_from(rows.row(i));
  std::vector<float> of_examples = responses(remoteness, rows);
  scale_columns(rows, factors.data());
  const Pca pca = fit_pca(upload(backend, rows), {options.dimensions, options.steps});
  Projection projection{pca.axes.download(), pca.points.download()};
  scale_columns(projection.axes, factors.data());
  return {std::move(origin), std::move(projection), std::move(remoteness), std::move(of_examples)};
}

}  // namespace relspace
