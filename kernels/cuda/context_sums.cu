// Context sums as a tiled product of weights and values. A block has up to 64 centres of one set
// and 64 columns, and makes the weights of 32 of the set's points at a time in shared memory.
#include <algorithm>

#include "kernels/cuda/context.hpp"
#include "kernels/cuda/square_tile.cuh"

namespace relspace::cuda {
namespace {

struct Group {
  Index first_centre;
  int centre_count;
  Index first_point;
  Index end_point;
};

struct Weighting {
  MatrixView<const float> positions;
  float alpha;
  bool squared;
  int part;  // -1 if the sum is not split.

  __device__ bool in_part(Index i, Index j, float dx, float dy) const {
    bool sideways = fabsf(dy) <= fabsf(dx);
    if (fabsf(dy) == fabsf(dx)) {  // Perhaps only by rounding.
      sideways = fabs(double{at(positions, j, 1)} - at(positions, i, 1)) <=
                 fabs(double{at(positions, j, 0)} - at(positions, i, 0));
    }
    return part == (sideways ? 0 : dy < 0 ? 1 : 2);
  }

  __device__ float weight(Index i, Index j) const {
    const float dx = at(positions, j, 0) - at(positions, i, 0);
    const float dy = at(positions, j, 1) - at(positions, i, 1);
    if (part >= 0 && i != j && !in_part(i, j, dx, dy)) return 0;
    const float square = dx * dx + dy * dy;
    return expf(-alpha * (squared ? square : sqrtf(square)));
  }
};

__global__ void __launch_bounds__(default_threads)
    sum_group(const Group* groups, const Index* centres, Weighting weighting,
              MatrixView<const float> values, MatrixView<float> sums) {
  const Corner corner(sums.columns);
  const Group group = groups[corner.row / square_tile];
  const Index first_column = corner.column;
  auto& slice = *shared_memory<Slice<float>>();
  // Past the last centre or point, weights repeat. Their sums are dropped, or their values are 0.
  const int place = static_cast<int>(threadIdx.x) % square_tile;
  const Index centre = centres[group.first_centre + min(place, group.centre_count - 1)];
  const MatrixView<const float> by_column{values.data, values.columns, group.end_point,
                                          values.column_stride, values.row_stride};
  // Kahan's sum of the slices' sums keeps the error from growing with the set.
  float total[4][4]{};
  float excess[4][4]{};
  for (Index first = group.first_point; first < group.end_point; first += slice_depth) {
#pragma unroll 4
    for (int k = static_cast<int>(threadIdx.x) / square_tile; k < slice_depth;
         k += default_threads / square_tile) {
      slice.left[k][place] = weighting.weight(centre, min(first + k, group.end_point - 1));
    }
    load_terms(slice.right, by_column, first_column, first);
    __syncthreads();
    float sum[4][4]{};
    slice.combine([&](int i, int j, int /*k*/, float weight, float h) { sum[i][j] += weight * h; });
    for_each_owned([&](int i, int j) {
      const float term = sum[i][j] - excess[i][j];
      const float next = total[i][j] + term;
      excess[i][j] = (next - total[i][j]) - term;
      total[i][j] = next;
    });
    __syncthreads();
  }
  for_each_owned([&](int i, int j) {
    const Index column = first_column + owned_column(j);
    if (owned_row(i) < group.centre_count && column < sums.columns) {
      at(sums, group.first_centre + owned_row(i), column) = total[i][j];
    }
  });
}

}  // namespace

void context_sums_batch(Stream& stream, const ContextTask& task, int part) {
  const Index origin = task.offsets[0];
  std::vector<Group> groups;
  for (auto centre = task.centres.begin(); centre != task.centres.end();) {
    const auto set_end = std::upper_bound(task.offsets.begin(), task.offsets.end(), *centre);
    const Index in_set = std::lower_bound(centre, task.centres.end(), *set_end) - centre;
    const auto count = static_cast<int>(std::min<Index>(in_set, square_tile));
    groups.push_back(
        {centre - task.centres.begin(), count, set_end[-1] - origin, *set_end - origin});
    centre += count;
  }
  std::vector<Index> centres(task.centres.begin(), task.centres.end());
  for (Index& centre : centres) centre -= origin;
  const Grid grid = square_grid<float>(std::ssize(groups) * square_tile, task.sums.columns);
  launch(stream, sum_group, grid, stream.upload(groups).get(), stream.upload(centres).get(),
         Weighting{task.positions, task.alpha, task.squared, task.parts == 1 ? -1 : part},
         task.values, task.sums);
}

}  // namespace relspace::cuda
