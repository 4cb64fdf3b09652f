// Weighted histogram intersection for all pairs, as a tiled product with min in place of times.
#include "kernels/cuda/pyramid.hpp"
#include "kernels/cuda/square_tile.cuh"

namespace relspace::cuda {
namespace {

struct Histograms {
  MatrixView<const std::int32_t> counts;
  const Index* own_matches;
};

Buffer<Index> own_matches(Stream& stream, MatrixView<const std::int32_t> counts, const int* gains) {
  Buffer<Index> matches = stream.allocate<Index>(counts.rows);
  Index* out = matches.get();
  for_each_warp(stream, counts.rows, [=] __device__(Index set) {
    Index sum = 0;
    for (int b = lane_number(); b < counts.columns; b += warp_size) {
      sum += Index{gains[b]} * at(counts, set, b);
    }
    sum = sum_lanes(sum);
    if (lane_number() == 0) out[set] = sum;
  });
  return matches;
}

// `gains` is padded to whole slices.
__global__ void __launch_bounds__(default_threads, 2)
    intersect_tile(Histograms a, Histograms b, const int* gains, MatrixView<float> out,
                   Index first_block) {
  const Corner corner(first_block + blockIdx.x, out.columns);
  auto& slice = *shared_memory<Slice<int>>();
  Index sum[4][4]{};
  for (Index first = 0; first < a.counts.columns; first += slice_depth) {
    load_terms(slice.left, a.counts, corner.row, first);
    load_terms(slice.right, b.counts, corner.column, first);
    __syncthreads();
    slice.combine([&](int i, int j, int k, int x, int y) {
      sum[i][j] += Index{gains[first + k]} * min(x, y);
    });
    __syncthreads();
  }
  for_each_owned([&](int i, int j) {
    const Index row = corner.row + owned_row(i);
    const Index column = corner.column + owned_column(j);
    if (row >= out.rows || column >= out.columns) return;
    const double own =
        static_cast<double>(a.own_matches[row]) * static_cast<double>(b.own_matches[column]);
    at(out, row, column) =
        sum[i][j] == 0 ? 0 : static_cast<float>(static_cast<double>(sum[i][j]) / sqrt(own));
  });
}

}  // namespace

void intersect_batch(Stream& stream, MatrixView<const std::int32_t> a,
                     MatrixView<const std::int32_t> b, std::span<const std::int32_t> gains,
                     MatrixView<float> out) {
  std::vector<int> padded(gains.begin(), gains.end());
  padded.resize(divide_up(a.columns, slice_depth) * slice_depth);
  const Buffer<int> device_gains = stream.upload(padded);
  const Buffer<Index> own_a = own_matches(stream, a, device_gains.get());
  const Buffer<Index> own_b = own_matches(stream, b, device_gains.get());
  constexpr int steps_for_bin = 4;
  const double seconds = square_tile * square_tile * steps_for_bin *
                         static_cast<double>(a.columns) / stream.gpu->tuning.float_steps;
  stream.in_short_launches(divide_up(a.rows, square_tile) * divide_up(b.rows, square_tile), seconds,
                           [&](Index first, Index count) {
                             launch(stream, intersect_tile,
                                    {count, default_threads, sizeof(Slice<int>)},
                                    Histograms{a, own_a.get()}, Histograms{b, own_b.get()},
                                    device_gains.get(), out, first);
                           });
}

}  // namespace relspace::cuda
