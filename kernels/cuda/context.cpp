#include "kernels/cuda/context.hpp"

#include <algorithm>

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/staging.hpp"

namespace relspace::cuda {
namespace {

void sum_sets(Stream& stream, const ContextTask& task, Range sets) {
  ContextTask batch = task;
  batch.offsets = task.offsets.subspan(sets.first, sets.count + 1);
  const Index first_row = batch.offsets.front();
  const Index rows = batch.offsets.back() - first_row;
  batch.centres = {std::ranges::lower_bound(task.centres, first_row),
                   std::ranges::lower_bound(task.centres, first_row + rows)};
  if (batch.centres.empty()) return;
  const auto values = input(stream, task.values.row_range(first_row, rows));
  const auto positions = input(stream, task.positions.row_range(first_row, rows));
  batch.values = values.view;
  batch.positions = positions.view;
  const Index first = batch.centres.data() - task.centres.data();
  batch.sums = task.sums.row_range(first, task.sums.rows - first);
  context_sums_batch(stream, batch, std::ssize(task.centres));
}

class Context : public ContextKernels {
 public:
  explicit Context(GpuGroup gpus) : gpus_(std::move(gpus)) {}

  void gibbs(MatrixView<const float> points, MatrixView<const float> prototypes, float lambda,
             MatrixView<float> out) const override {
    const auto bytes = [&](const Batch& batch) {
      return 4 * batch.rows.count * (points.columns + prototypes.rows);
    };
    const auto run = [&](Stream& stream, const Batch& batch) {
      const Output result(stream, rows_of(out, batch.rows));
      gibbs_batch(stream, input(stream, rows_of(points, batch.rows)).view,
                  input(stream, prototypes).view, lambda, result.view);
      result.deliver();
    };
    gpus_.run({{{0, points.rows}}, {points.data, prototypes.data, out.data}, bytes, run});
  }

  void context_sums(const ContextTask& task) const override {
    if (task.centres.empty()) return;
    const auto bytes = [&](const Batch& batch) {
      const auto [first, count] = batch.rows;
      const Index padded_rows = task.offsets[first + count] - task.offsets[first] + count * granule;
      return padded_rows * (14 * task.values.columns + 64);
    };
    gpus_.run({{{0, std::ssize(task.offsets) - 1}},
               {task.values.data, task.positions.data, task.sums.data},
               bytes,
               [&](Stream& stream, const Batch& batch) { sum_sets(stream, task, batch.rows); }});
  }

 private:
  GpuGroup gpus_;
};

}  // namespace

std::unique_ptr<ContextKernels> make_context(const GpuGroup& gpus) {
  return std::make_unique<Context>(gpus);
}

}  // namespace relspace::cuda
