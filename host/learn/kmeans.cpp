#include "host/learn/kmeans.hpp"

#include <algorithm>
#include <set>

#include "base/vectorized.hpp"
#include "kernels/cpu/context_reassign.hpp"

namespace relspace {
namespace {

Matrix<float> distinct_points(MatrixView<const float> points, Index count, Random random) {
  std::vector<Index> order = first_indices(points.rows);
  std::set<std::vector<float>> seen;
  Matrix<float> drawn(0, points.columns);
  for (Index i = 0; i < points.rows && drawn.rows < count; ++i) {
    std::swap(order[i], order[i + random.below(points.rows - i)]);
    const auto row = points.row(order[i]);
    if (!seen.emplace(row.begin(), row.end()).second) continue;
    drawn.values.insert(drawn.values.end(), row.begin(), row.end());
    ++drawn.rows;
  }
  return drawn;
}

RELSPACE_VECTORIZED void add_row(std::span<const float> row, double sign, double* sum) {
  for (size_t d = 0; d < row.size(); ++d) sum[d] += sign * row[d];
}

// Each cluster's sum and size. After the first rounds few points move, so only those are visited.
struct Totals {
  Matrix<double> sums;
  std::vector<Index> sizes;

  void add(std::span<const float> point, Index cluster, int sign) {
    add_row(point, sign, sums.row(cluster).data());
    sizes[cluster] += sign;
  }

  // A cluster without points keeps its centre, and may win some back.
  void move_to_means(Matrix<float>& centres) const {
    for (Index k = 0; k < centres.rows; ++k) {
      if (sizes[k] == 0) continue;
      for (Index d = 0; d < centres.columns; ++d) centres(k, d) = sums(k, d) / sizes[k];
    }
  }
};

Clustering without_empty(const Matrix<float>& centres, std::vector<std::int32_t> nearest,
                         std::span<const Index> sizes) {
  Matrix<float> kept(0, centres.columns);
  std::vector<std::int32_t> renumbered(centres.rows);
  for (Index k = 0; k < centres.rows; ++k) {
    if (sizes[k] == 0) continue;
    kept.values.insert(kept.values.end(), centres.row(k).begin(), centres.row(k).end());
    renumbered[k] = static_cast<std::int32_t>(kept.rows++);
  }
  for (std::int32_t& centre : nearest) centre = renumbered[centre];
  return {std::move(kept), std::move(nearest)};
}

}  // namespace

Clustering kmeans(MatrixView<const float> points, Index clusters, int rounds, Random random,
                  const Backend& backend) {
  Matrix<float> centres = distinct_points(points, clusters, random);
  Totals totals{Matrix<double>(centres.rows, points.columns), std::vector<Index>(centres.rows)};
  std::vector<std::int32_t> nearest(points.rows, -1);
  cpu::Reassigner assigner(*backend.context, points);
  for (int round = 0;; ++round) {
    const std::vector<std::int32_t>& found = assigner.assign(centres);
    if (found == nearest) break;
    for (Index i = 0; i < points.rows; ++i) {
      if (found[i] == nearest[i]) continue;
      if (round > 0) totals.add(points.row(i), nearest[i], -1);
      totals.add(points.row(i), found[i], 1);
    }
    nearest = found;
    if (round >= rounds) break;
    totals.move_to_means(centres);
  }
  return without_empty(centres, std::move(nearest), totals.sizes);
}

}  // namespace relspace
