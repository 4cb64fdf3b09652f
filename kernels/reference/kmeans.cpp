#include "kernels/reference/backend.hpp"
#include "kernels/reference/centres.hpp"

namespace relspace::reference {
namespace {

void move_to_means(MatrixView<const float> points, const std::int32_t* nearest,
                   MatrixView<float> centres) {
  for (Index k = 0; k < centres.rows; ++k) {
    const Index size = std::count(nearest, nearest + points.rows, k);
    for (Index d = 0; d < centres.columns && size > 0; ++d) {
      double sum = 0;
      for (Index i = 0; i < points.rows; ++i) sum += nearest[i] == k ? points(i, d) : 0;
      centres(k, d) = sum / size;
    }
  }
}

class Kmeans : public KmeansKernels {
  void run(const KmeansTask& task) const override {
    for (Index g = 0; g < task.groups(); ++g) {
      const Index first = task.offsets[g];
      const auto points = task.points.row_range(first, task.offsets[g + 1] - first);
      const auto centres = task.centres.row_range(g * task.clusters(), task.clusters());
      for (int round = 0; round <= task.rounds; ++round) {
        if (round > 0) move_to_means(points, task.nearest + first, centres);
        for (Index i = 0; i < points.rows; ++i) {
          task.nearest[first + i] = nearest_centre(points.row(i), centres);
        }
      }
    }
  }
};

}  // namespace

std::unique_ptr<KmeansKernels> make_kmeans() { return std::make_unique<Kmeans>(); }

}  // namespace relspace::reference
