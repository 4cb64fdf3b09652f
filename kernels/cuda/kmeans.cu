// Every round is run, since learning that no point has moved would take a wait. Sums are taken in
// the order of the points, chunk by chunk and without atomics, so that they repeat.
#include "kernels/cuda/backend.hpp"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/staging.hpp"

namespace relspace::cuda {
namespace {

// A chunk has a sum for each centre. With this many points for each, the sums take less memory
// than the points do.
constexpr Index points_per_sum = 8;
constexpr Index least_chunk = 256;  // Points. With fewer, adding up the chunks would take longer.

// Consecutive points of one group.
struct Chunk {
  Index first;
  Index end;
};

// Kahan's sum, which is about as good as one in double, and on most GPUs far quicker.
struct Sum {
  float total = 0;
  float excess = 0;

  __device__ void add(float value) {
    const float term = value - excess;
    const float next = total + term;
    excess = (next - total) - term;
    total = next;
  }
};

// A task's arrays on the device.
struct Arrays {
  MatrixView<const float> points;
  std::int32_t* nearest;
  Index clusters;
  MatrixView<float> centres;  // In columns, so that neighbouring lanes read neighbouring centres.
  const Index* offsets;       // (G + 1)
  const Chunk* chunks;
  const Index* first_chunks;  // (G + 1)
  MatrixView<float> sums;     // (chunks * K, D + 1); the last column counts the points.
};

// A warp takes a point, and each lane some of the centres.
void assign(Stream& stream, const Arrays& given) {
  const double seconds = static_cast<double>(given.clusters * given.points.columns) *
                         sizeof(float) / stream.gpu->tuning.cache_bytes;
  for_each_warp(stream, given.points.rows, seconds, [a = given] __device__(Index i) {
    const Index first = run_with(i, a.offsets, a.centres.rows / a.clusters) * a.clusters;
    Choice<float> best;
    for (int k = lane_number(); k < a.clusters; k += warp_size) {
      float sum = 0;
      for (Index d = 0; d < a.points.columns; ++d) {
        const float difference = at(a.points, i, d) - at(a.centres, first + k, d);
        sum += difference * difference;
      }
      best.offer({sum, k});
    }
    const int choice = choice_of_lanes(best);
    if (lane_number() == 0) a.nearest[i] = choice < a.clusters ? choice : 0;  // NaN chooses none.
  });
}

void move_to_means(Stream& stream, const Arrays& given) {
  for_each(stream, given.sums.rows * given.sums.columns, [a = given] __device__(Index n) {
    const Index row = n / a.sums.columns;
    const Index d = n % a.sums.columns;
    const Chunk chunk = a.chunks[row / a.clusters];
    const Index k = row % a.clusters;
    Sum sum;
    for (Index i = chunk.first; i < chunk.end; ++i) {
      if (a.nearest[i] == k) sum.add(d < a.points.columns ? at(a.points, i, d) : 1);
    }
    at(a.sums, row, d) = sum.total;
  });
  for_each(stream, given.centres.rows * given.centres.columns, [a = given] __device__(Index n) {
    const Index centre = n / a.centres.columns;
    const Index d = n % a.centres.columns;
    const Index group = centre / a.clusters;
    Sum sum;
    Sum size;
    for (Index chunk = a.first_chunks[group]; chunk < a.first_chunks[group + 1]; ++chunk) {
      const Index row = chunk * a.clusters + centre % a.clusters;
      sum.add(at(a.sums, row, d));
      size.add(at(a.sums, row, a.centres.columns));
    }
    if (size.total > 0) at(a.centres, centre, d) = sum.total / size.total;
  });
}

void queue_kmeans(Stream& stream, const KmeansTask& task) {
  const Index clusters = task.clusters();
  const Index step = std::max(points_per_sum * clusters, least_chunk);
  std::vector<Chunk> chunks;
  std::vector<Index> first_chunks{0};
  for (Index g = 0; g < task.groups(); ++g) {
    const Index end = task.offsets[g + 1];
    for (Index i = task.offsets[g]; i < end; i += step) {
      chunks.push_back({i, std::min(i + step, end)});
    }
    first_chunks.push_back(std::ssize(chunks));
  }
  const auto offsets = stream.upload(std::vector(task.offsets.begin(), task.offsets.end()));
  const auto its_chunks = stream.upload(chunks);
  const auto its_first_chunks = stream.upload(first_chunks);
  const auto centres = new_matrix<float>(stream, task.centres.rows, task.centres.columns, true);
  const auto sums =
      new_matrix<float>(stream, std::ssize(chunks) * clusters, task.points.columns + 1);
  const Arrays arrays{
      task.points,      task.nearest,           clusters, centres.view, offsets.get(),
      its_chunks.get(), its_first_chunks.get(), sums.view};

  copy_in<float>(stream, centres.view, task.centres);
  assign(stream, arrays);
  for (int round = 0; round < task.rounds; ++round) {
    move_to_means(stream, arrays);
    assign(stream, arrays);
  }
  copy_out<float>(stream, task.centres, centres.view);
}

class Kmeans : public KmeansKernels {
 public:
  explicit Kmeans(GpuGroup gpus) : gpus_(std::move(gpus)) {}

  void run(const KmeansTask& task) const override {
    gpus_.enqueue([&](Stream& stream) { queue_kmeans(stream, task); });
  }

 private:
  GpuGroup gpus_;
};

}  // namespace

std::unique_ptr<KmeansKernels> make_kmeans(const GpuGroup& gpus) {
  return std::make_unique<Kmeans>(gpus);
}

}  // namespace relspace::cuda
