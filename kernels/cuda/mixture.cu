// Log densities come from one cuBLAS product. A warp turns each point's row of them into
// posteriors, and then a warp for each set and component adds up the few points that count there.
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/products.hpp"

namespace relspace::cuda {
namespace {

void write_posteriors(Stream& stream, MatrixView<const float> points, MatrixView<const float> terms,
                      MatrixView<float> out) {
  const Buffer<float> memory = stream.allocate_or_page<float>(points.rows * terms.rows);
  const MatrixView<float> powers{memory.get(), points.rows, terms.rows};
  for_each_warp(stream, points.rows, [=] __device__(Index i) {
    for (Index d = lane_number(); d < points.columns; d += warp_size) {
      powers(i, d) = points(i, d);
      powers(i, points.columns + d) = points(i, d) * points(i, d);
    }
    if (lane_number() == 0) powers(i, 2 * points.columns) = 1;
  });
  transform_rows(stream, powers, terms, out);
  for_each_warp(stream, points.rows, [=] __device__(Index i) {
    float* row = &out(i, 0);
    float top = -infinity;
    for (Index k = lane_number(); k < out.columns; k += warp_size) top = fmaxf(top, row[k]);
    top = -least_of_lanes(-top);
    float total = 0;
    for (Index k = lane_number(); k < out.columns; k += warp_size) {
      total += row[k] = row[k] >= top - posterior_log_range ? expf(row[k] - top) : 0;
    }
    total = sum_lanes(total);
    for (Index k = lane_number(); k < out.columns; k += warp_size) {
      if (row[k] > 0) row[k] /= total;
    }
  });
}

// Each lane keeps the sums of this many coordinates, so that one pass serves the usual 64.
constexpr int per_lane = 2;

void add_moments(Stream& stream, const MomentsTask& task, MatrixView<const float> posteriors) {
  const Buffer<Index> owned_offsets =
      stream.upload(std::vector(task.offsets.begin(), task.offsets.end()));
  const Index* offsets = owned_offsets.get();
  const MatrixView<const float> points = task.points;
  const MatrixView<const float> means = task.means;
  const MatrixView<float> sums = task.sums;
  const std::int32_t* part_of = task.part_of;
  const Index parts = task.parts;
  const Index passes = divide_up(points.columns, per_lane * warp_size);
  // Neighbouring warps take neighbouring components, and so share their loads of the posteriors.
  for_each_warp(stream, sums.rows * passes, [=] __device__(Index warp) {
    const Index row = warp % sums.rows;
    const Index k = row % means.rows;
    const Index part = row / means.rows % parts;
    const Index set = row / means.rows / parts;
    const Index own = warp / sums.rows * per_lane * warp_size + lane_number();
    float count = 0;
    float gaps[per_lane] = {};
    float squares[per_lane] = {};
    for (Index first = offsets[set], end = offsets[set + 1]; first < end; first += warp_size) {
      const Index point = first + lane_number();
      const bool in_part = point < end && (part_of == nullptr || part_of[point] == part);
      const float posterior = in_part ? posteriors(point, k) : 0;
      for (unsigned left = lanes_with(posterior > 0); left != 0; left &= left - 1) {
        const int lane = first_lane_in(left);
        const float weight = from_lane(posterior, lane);
        count += weight;
#pragma unroll
        for (int n = 0; n < per_lane; ++n) {
          const Index d = own + n * warp_size;
          const float gap = d < points.columns ? points(first + lane, d) - means(k, d) : 0;
          gaps[n] += weight * gap;
          squares[n] += weight * gap * gap;
        }
      }
    }
#pragma unroll
    for (int n = 0; n < per_lane; ++n) {
      const Index d = own + n * warp_size;
      if (d >= points.columns) continue;
      sums(row, d) = gaps[n];
      sums(row, points.columns + d) = squares[n];
    }
    if (own == 0) sums(row, 2 * points.columns) = count;
  });
}

void queue_moments(Stream& stream, const MomentsTask& task) {
  MatrixView<float> posteriors = task.posteriors;
  Buffer<float> memory;
  if (posteriors.data == nullptr) {
    memory = stream.allocate_or_page<float>(task.points.rows * task.means.rows);
    posteriors = {memory.get(), task.points.rows, task.means.rows};
  }
  write_posteriors(stream, task.points, task.terms, posteriors);
  add_moments(stream, task, posteriors);
}

class Mixtures : public MixtureKernels {
 public:
  explicit Mixtures(GpuGroup gpus) : gpus_(std::move(gpus)) {}

  void moments(const MomentsTask& task) const override {
    gpus_.enqueue([&](Stream& stream) { queue_moments(stream, task); });
  }

 private:
  GpuGroup gpus_;
};

}  // namespace

std::unique_ptr<MixtureKernels> make_mixture(const GpuGroup& gpus) {
  return std::make_unique<Mixtures>(gpus);
}

}  // namespace relspace::cuda
