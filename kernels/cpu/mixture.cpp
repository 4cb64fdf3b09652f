// A block of points gets its log densities from one product. Few posteriors of a point count, and
// only those are visited.
#include <algorithm>
#include <bit>
#include <cmath>

#include "base/parallel.hpp"
#include "base/vectorized.hpp"
#include "kernels/cpu/backend.hpp"

namespace relspace::cpu {
namespace {

// The powers and log densities of so many points stay in the second-level cache.
constexpr Index block_points = 384;

struct Posterior {
  Index component;
  float value;
};

// Rows of (x, x^2, 1).
RELSPACE_VECTORIZED void expand(MatrixView<const float> points, MatrixView<float> powers) {
  const Index width = points.columns;
  for (Index i = 0; i < points.rows; ++i) {
    const float* point = points.row(i).data();
    float* out = powers.row(i).data();
#pragma omp simd
    for (Index d = 0; d < width; ++d) {
      out[d] = point[d];
      out[width + d] = point[d] * point[d];
    }
    out[2 * width] = 1;
  }
}

// Lists the posteriors that count, and returns how many they are.
[[gnu::always_inline]] inline Index find_posteriors(std::span<const float> logs, Posterior* found) {
  float top = logs[0];
#pragma omp simd reduction(max : top)
  for (size_t k = 0; k < logs.size(); ++k) top = logs[k] > top ? logs[k] : top;
  const float least = top - posterior_log_range;
  Index count = 0;
  float total = 0;
  for (size_t start = 0; start < logs.size(); start += 32) {
    const std::uint32_t width = std::min<size_t>(32, logs.size() - start);
    const float* some = &logs[start];
    std::uint32_t marks = 0;
#pragma omp simd reduction(| : marks)
    for (std::uint32_t k = 0; k < width; ++k) marks |= std::uint32_t{some[k] >= least} << k;
    for (; marks != 0; marks &= marks - 1) {
      const Index k = start + std::countr_zero(marks);
      found[count] = {k, std::exp(logs[k] - top)};
      total += found[count++].value;
    }
  }
  for (Index n = 0; n < count; ++n) found[n].value /= total;
  return count;
}

// Adds the points from `first` on, whose log densities are `logs`, to their set's sums.
RELSPACE_VECTORIZED void add_moments(const MomentsTask& task, Index first,
                                     MatrixView<const float> logs, MatrixView<float> sums) {
  const Index width = task.points.columns;
  std::vector<Posterior> found(logs.columns);
  for (Index i = first; i < first + logs.rows; ++i) {
    const float* point = task.points.row(i).data();
    const Index first_row = task.part_of ? task.part_of[i] * logs.columns : 0;
    const Index count = find_posteriors(logs.row(i - first), found.data());
    if (task.posteriors.data) std::ranges::fill(task.posteriors.row(i), 0.0F);
    for (const Posterior& posterior : std::span(found).first(count)) {
      const float value = posterior.value;
      if (task.posteriors.data) task.posteriors(i, posterior.component) = value;
      const float* mean = task.means.row(posterior.component).data();
      float* sum = sums.row(first_row + posterior.component).data();
#pragma omp simd
      for (Index d = 0; d < width; ++d) {
        const float gap = point[d] - mean[d];
        sum[d] += value * gap;
        sum[width + d] += value * gap * gap;
      }
      sum[2 * width] += value;
    }
  }
}

class Mixtures : public MixtureKernels {
 public:
  explicit Mixtures(Isa isa) : products_(make_products(isa)) {}

  void moments(const MomentsTask& task) const override {
    const Index rows_per_set = task.parts * task.means.rows;
    parallel_for(std::ssize(task.offsets) - 1, [&](Index set) {
      const MatrixView<float> sums = task.sums.row_range(set * rows_per_set, rows_per_set);
      std::fill_n(sums.data, sums.rows * sums.columns, 0.0F);
      const Index end = task.offsets[set + 1];
      const Index most = std::min(block_points, end - task.offsets[set]);
      const auto scratch =
          Memory().allocate(most * (task.terms.rows + task.terms.columns) * sizeof(float));
      auto* values = static_cast<float*>(scratch.get());
      for (Index first = task.offsets[set]; first < end; first += block_points) {
        const Index count = std::min(block_points, end - first);
        const MatrixView<float> logs{values, count, task.terms.columns};
        const MatrixView<float> powers{values + most * logs.columns, count, task.terms.rows};
        expand(task.points.row_range(first, count), powers);
        products_->multiply(powers, task.terms, logs);
        add_moments(task, first, logs, sums);
      }
    });
  }

 private:
  std::unique_ptr<ProductKernels> products_;
};

}  // namespace

std::unique_ptr<MixtureKernels> make_mixture(Isa isa) { return std::make_unique<Mixtures>(isa); }

}  // namespace relspace::cpu
