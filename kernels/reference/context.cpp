#include <algorithm>
#include <cmath>

#include "kernels/reference/backend.hpp"
#include "kernels/reference/centres.hpp"

namespace relspace::reference {
namespace {

int part_of(double dx, double dy) {
  if (std::abs(dy) <= std::abs(dx)) return 0;
  return dy < 0 ? 1 : 2;
}

// (parts, K): the sums of point i.
Matrix<double> sums_around(const ContextTask& task, Index i) {
  const auto end = std::ranges::upper_bound(task.offsets, i);
  Matrix<double> sums(task.parts, task.values.columns);
  for (Index j = *(end - 1); j < *end; ++j) {
    const double dx = double{task.positions(j, 0)} - task.positions(i, 0);
    const double dy = double{task.positions(j, 1)} - task.positions(i, 1);
    const double square = dx * dx + dy * dy;
    const double weight = std::exp(-task.alpha * (task.squared ? square : std::sqrt(square)));
    for (int part = 0; part < task.parts; ++part) {
      if (task.parts > 1 && j != i && part != part_of(dx, dy)) continue;
      for (Index k = 0; k < sums.columns; ++k) sums(part, k) += weight * task.values(j, k);
    }
  }
  return sums;
}

class Context : public ContextKernels {
 public:
  void gibbs(MatrixView<const float> points, MatrixView<const float> prototypes, float lambda,
             MatrixView<float> out) const override {
    for (Index i = 0; i < points.rows; ++i) {
      std::vector<double> terms = distances_to_centres(points.row(i), prototypes);
      const double least = std::ranges::min(terms);
      double sum = 0;
      for (double& term : terms) sum += term = std::exp(-lambda * (term - least));
      for (Index k = 0; k < prototypes.rows; ++k) out(i, k) = static_cast<float>(terms[k] / sum);
    }
  }

  void context_sums(const ContextTask& task) const override {
    const Index count = std::ssize(task.centres);
    for (Index m = 0; m < count; ++m) {
      const Matrix<double> sums = sums_around(task, task.centres[m]);
      for (int part = 0; part < task.parts; ++part) {
        std::ranges::copy(sums.row(part), task.sums.row(part * count + m).begin());
      }
    }
  }
};

}  // namespace

std::unique_ptr<ContextKernels> make_context() { return std::make_unique<Context>(); }

}  // namespace relspace::reference
