#include <algorithm>
#include <cmath>

#include "kernels/reference/backend.hpp"

namespace relspace::reference {
namespace {

std::vector<double> posteriors_of(std::span<const float> point, MatrixView<const float> terms) {
  const Index width = std::ssize(point);
  std::vector<double> values(terms.columns);
  for (Index k = 0; k < terms.columns; ++k) {
    values[k] = terms(2 * width, k);
    for (Index d = 0; d < width; ++d) {
      values[k] += point[d] * (terms(d, k) + double{point[d]} * terms(width + d, k));
    }
  }
  const double top = std::ranges::max(values);
  double total = 0;
  for (double& value : values) {
    total += value = value >= top - posterior_log_range ? std::exp(value - top) : 0;
  }
  for (double& value : values) value /= total;
  return values;
}

class Mixtures : public MixtureKernels {
  void moments(const MomentsTask& task) const override {
    const Index width = task.points.columns;
    const Index components = task.means.rows;
    Matrix<double> sums(task.sums.rows, task.sums.columns);
    for (Index set = 0; set + 1 < std::ssize(task.offsets); ++set) {
      for (Index i = task.offsets[set]; i < task.offsets[set + 1]; ++i) {
        const std::vector<double> posteriors = posteriors_of(task.points.row(i), task.terms);
        const Index part = set * task.parts + (task.part_of ? task.part_of[i] : 0);
        for (Index k = 0; k < components; ++k) {
          if (task.posteriors.data) task.posteriors(i, k) = posteriors[k];
          const std::span<double> sum = sums.row(part * components + k);
          for (Index d = 0; d < width; ++d) {
            const double gap = double{task.points(i, d)} - task.means(k, d);
            sum[d] += posteriors[k] * gap;
            sum[width + d] += posteriors[k] * gap * gap;
          }
          sum[2 * width] += posteriors[k];
        }
      }
    }
    std::ranges::copy(sums.values, task.sums.data);
  }
};

}  // namespace

std::unique_ptr<MixtureKernels> make_mixture() { return std::make_unique<Mixtures>(); }

}  // namespace relspace::reference
