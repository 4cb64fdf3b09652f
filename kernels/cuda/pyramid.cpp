#include "kernels/cuda/pyramid.hpp"

#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/staging.hpp"

namespace relspace::cuda {
namespace {

class Pyramid : public PyramidKernels {
 public:
  explicit Pyramid(GpuGroup gpus) : gpus_(std::move(gpus)) {}

  void bin(MatrixView<const float> points, std::span<const Index> offsets, const TreeView& tree,
           MatrixView<std::int32_t> counts) const override {
    const auto points_of = [&](Range sets) {
      const Index first = offsets[sets.first];
      return points.row_range(first, offsets[sets.first + sets.count] - first);
    };
    const auto bytes = [&](const Batch& batch) {
      return 4 * (points_of(batch.rows).rows * (points.columns + 10) +
                  batch.rows.count * counts.columns);
    };
    const auto run = [&](Stream& stream, const Batch& batch) {
      const auto [first, count] = batch.rows;
      const Output result(stream, counts.row_range(first, count));
      bin_batch(stream, input(stream, points_of(batch.rows)).view,
                offsets.subspan(first, count + 1), tree, result.view);
      result.deliver();
    };
    gpus_.run({{{0, counts.rows}}, {points.data, tree.centres.data, counts.data}, bytes, run});
  }

  void intersect(MatrixView<const std::int32_t> a, MatrixView<const std::int32_t> b,
                 std::span<const std::int32_t> gains, MatrixView<float> out) const override {
    const auto bytes = [&](const Batch& batch) {
      const auto [rows, columns] = batch;
      return 4 * ((rows.count + columns.count) * a.columns + rows.count * columns.count);
    };
    const auto run = [&](Stream& stream, const Batch& batch) {
      const Output result(stream, block_of(out, batch));
      intersect_batch(stream, input(stream, rows_of(a, batch.rows)).view,
                      input(stream, rows_of(b, batch.columns)).view, gains, result.view);
      result.deliver();
    };
    gpus_.run({{{0, a.rows}, {0, b.rows}}, {a.data, b.data, out.data}, bytes, run});
  }

 private:
  GpuGroup gpus_;
};

}  // namespace

std::unique_ptr<PyramidKernels> make_pyramid(const GpuGroup& gpus) {
  return std::make_unique<Pyramid>(gpus);
}

}  // namespace relspace::cuda
