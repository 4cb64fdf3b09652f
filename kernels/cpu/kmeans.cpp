// After the first rounds few points move. Only those are searched and summed again.
#include "base/parallel.hpp"
#include "base/vectorized.hpp"
#include "kernels/cpu/backend.hpp"
#include "kernels/cpu/reassigner.hpp"

namespace relspace::cpu {
namespace {

RELSPACE_VECTORIZED void add_row(std::span<const float> row, double sign, double* sum) {
  for (size_t d = 0; d < row.size(); ++d) sum[d] += sign * row[d];
}

// Each cluster's sum and size.
struct Totals {
  Matrix<double> sums;
  std::vector<Index> sizes;

  void add(std::span<const float> point, Index cluster, int sign) {
    add_row(point, sign, sums.row(cluster).data());
    sizes[cluster] += sign;
  }

  void move_to_means(MatrixView<float> centres) const {
    for (Index k = 0; k < centres.rows; ++k) {
      if (sizes[k] == 0) continue;
      for (Index d = 0; d < centres.columns; ++d) centres(k, d) = sums(k, d) / sizes[k];
    }
  }
};

void cluster(Isa isa, MatrixView<const float> points, int rounds, MatrixView<float> centres,
             std::span<std::int32_t> nearest) {
  Totals totals{Matrix<double>(centres.rows, points.columns), std::vector<Index>(centres.rows)};
  Reassigner assigner(isa, points);
  std::ranges::fill(nearest, -1);
  for (int round = 0;; ++round) {
    const std::vector<std::int32_t>& found = assigner.assign(centres);
    if (round == rounds || std::ranges::equal(found, nearest)) {
      std::ranges::copy(found, nearest.begin());
      return;
    }
    for (Index i = 0; i < points.rows; ++i) {
      if (found[i] == nearest[i]) continue;
      if (round > 0) totals.add(points.row(i), nearest[i], -1);
      totals.add(points.row(i), found[i], 1);
      nearest[i] = found[i];
    }
    totals.move_to_means(centres);
  }
}

class Kmeans : public KmeansKernels {
 public:
  explicit Kmeans(Isa isa) : isa_(isa) {}

  void run(const KmeansTask& task) const override {
    parallel_for(task.groups(), [&](Index g) {
      const Index first = task.offsets[g];
      const Index end = task.offsets[g + 1];
      cluster(isa_, task.points.row_range(first, end - first), task.rounds,
              task.centres.row_range(g * task.clusters(), task.clusters()),
              {task.nearest + first, task.nearest + end});
    });
  }

 private:
  Isa isa_;
};

}  // namespace

std::unique_ptr<KmeansKernels> make_kmeans(Isa isa) { return std::make_unique<Kmeans>(isa); }

}  // namespace relspace::cpu
