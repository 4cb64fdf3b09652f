// Gibbs distributions in one pass: each point is read once, and its distribution written once.
//
// With x and c taken from the prototypes' mean, d^2 = |x|^2 + |c|^2 - 2 x.c. Where that cancels so
// far that a weight could change, d is taken from differences instead. The softmax is then done in
// registers. With more prototypes than a panel has, the earlier distances wait in the output.
#include <numbers>

#include "kernels/cuda/context.hpp"
#include "kernels/cuda/panel.cuh"

namespace relspace::cuda {
namespace {

// The products leave d^2 off by up to about 2^-22 n, with n = |x|^2 + |c|^2. That changes a weight
// by 2^-23 lambda n / d, which is 4e-6 where lambda n / d has this value.
constexpr float most_sensitivity = 32;

struct Gibbs {
  MatrixView<const float> points;
  MatrixView<const float> prototypes;
  const float* centre;
  Columns<all_parts> columns;
  const float* norms;
  float lambda;
  float rate;  // lambda for powers of 2. Never 0, so that an infinite distance has no weight.
  MatrixView<float> out;

  __device__ float weight(float excess) const { return quick_exp2(-rate * excess); }

  // Below this, a squared distance from a product is in doubt. `both_norms` is |x|^2 + |y|^2.
  // Without cancellation, differences would do no better.
  __device__ float least_sure_square(float both_norms) const {
    const float distance = lambda / most_sensitivity * both_norms;
    return fminf(distance * distance, both_norms / 2);
  }
};

__device__ __forceinline__ float squared_distance(const float* x, const float* y, int dimension) {
  float sum = 0;
#pragma unroll 1
  for (int k = 0; k < dimension; k += 4) {
    Four values = load_four(x, k, dimension);
    sum += centre_on(load_four(y, k, dimension), values);
  }
  return sum;
}

// Computes the doubtful squared distances again, from differences.
__device__ __forceinline__ void rescore_doubts(Panel& panel, const Gibbs& gibbs,
                                               const CentredRows& rows,
                                               const float (&row_norms)[2]) {
  constexpr float in_doubt = -1;
  int doubts = 0;
  panel.for_each([&](int half, int column, float& square) {
    const bool doubtful = square < gibbs.least_sure_square(row_norms[half] + gibbs.norms[column]);
    square = doubtful ? in_doubt : square;
    doubts += doubtful ? 1 : 0;
  });
  // Each lane recomputes one doubtful distance at a time. Registers cannot be indexed, so it looks
  // at all.
  for (; doubts > 0; --doubts) {
    int chosen = 0;
    panel.for_each([&](int half, int column, float& value) {
      chosen = value == in_doubt ? 2 * column + half : chosen;
    });
    const float square = squared_distance(chosen % 2 == 0 ? rows.rows[0] : rows.rows[1],
                                          &at(gibbs.prototypes, chosen / 2, 0), rows.dimension);
    panel.for_each([&](int half, int column, float& value) {
      value = chosen == 2 * column + half ? square : value;
    });
  }
}

// From products to squared distances, which are infinite past the last prototype.
__device__ __forceinline__ void square_distances(Panel& panel, const Gibbs& gibbs,
                                                 const CentredRows& rows) {
  const int count = static_cast<int>(gibbs.prototypes.rows);
  const float row_norms[]{rows.norm(0), rows.norm(1)};
  float least[]{infinity, infinity};
  float largest_norm = 0;
  panel.for_each_pair([&](int half, int column, float& value, float& next) {
    const TwoWords norms = *reinterpret_cast<const TwoWords*>(gibbs.norms + column);
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const float norm = __uint_as_float(norms.at[i]);
      float& square = i == 0 ? value : next;
      square = fmaf(-2, square, row_norms[half] + (column + i < count ? norm : infinity));
      least[half] = fminf(least[half], square);
      if (half == 0) largest_norm = fmaxf(largest_norm, norm);
    }
  });
  if (least[0] < gibbs.least_sure_square(row_norms[0] + largest_norm) ||
      least[1] < gibbs.least_sure_square(row_norms[1] + largest_norm)) {
    rescore_doubts(panel, gibbs, rows, row_norms);
  }
}

// The lane's two rows of the output.
struct Outputs {
  float* rows[2];
  int widths[2];  // 0 past the last point.
  bool in_pairs;  // Whether rows are whole, aligned pairs of floats.

  __device__ void write(Panel& panel, const float (&scales)[2]) const {
    if (in_pairs) {
      panel.for_each_pair([&](int half, int column, float value, float next) {
        const TwoWords pair{
            {__float_as_uint(value * scales[half]), __float_as_uint(next * scales[half])}};
        if (column < widths[half]) *reinterpret_cast<TwoWords*>(rows[half] + column) = pair;
      });
    } else {
      panel.for_each([&](int half, int column, float value) {
        if (column < widths[half]) rows[half][column] = value * scales[half];
      });
    }
  }
};

__global__ void __launch_bounds__(panel_threads, 1)
    distribute(const __grid_constant__ Gibbs gibbs, Index first_block) {
  const MatrixView<float>& out = gibbs.out;
  const int dimension = static_cast<int>(gibbs.points.columns);
  const Index first_row = (first_block + blockIdx.x) * panel_rows + Panel::first_row_of_warp();
  const bool busy = first_row < out.rows;
  CentredRows rows{.centre = gibbs.centre, .dimension = dimension};
  Outputs outputs{.in_pairs = out.columns % 2 == 0 && out.row_stride % 2 == 0 &&
                              reinterpret_cast<std::uintptr_t>(out.data) % sizeof(TwoWords) == 0};
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const Index row = first_row + own_row(half);
    rows.rows[half] = &at(gibbs.points, min(row, out.rows - 1), 0);
    prefetch_row(rows.rows[half], dimension);
    outputs.rows[half] = &at(out, min(row, out.rows - 1), 0);
    outputs.widths[half] = row < out.rows ? static_cast<int>(out.columns) : 0;
  }

  // With the least distance subtracted, the largest weight is 1, so the total cannot vanish.
  float least[]{infinity, infinity};
  float totals[]{0, 0};
  for (int first = 0; first < out.columns; first += panel_columns) {
    Panel panel(first, gibbs.columns);
    rows.shares[0] = rows.shares[1] = 0;
    RowTerms next = rows.load(0);
    panel.multiply(0, steps_for(dimension), [&](int step, RowTerms& terms) {
      terms = rows.centred(next, step);
      next = rows.load(step + 1);
      return busy;
    });
    if (!busy) continue;
    square_distances(panel, gibbs, rows);

    float lower[]{least[0], least[1]};
    panel.for_each([&](int half, int /*column*/, float& value) {
      value = quick_sqrt(value);
      lower[half] = fminf(lower[half], value);
    });
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      lower[half] = combine_lanes(lower[half], [](float x, float y) { return fminf(x, y); }, 4);
      totals[half] *= gibbs.weight(least[half] - lower[half]);
      least[half] = lower[half];
    }
    const bool last = first + panel_columns >= out.columns;
    float sums[]{0, 0};
    panel.for_each([&](int half, int /*column*/, float& value) {
      const float weight = gibbs.weight(value - least[half]);
      sums[half] += weight;
      value = last ? weight : value;
    });
    float scales[2];
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      totals[half] += sum_lanes(sums[half], 4);
      scales[half] = last ? 1 / totals[half] : 1;
    }
    outputs.write(panel, scales);
    if (!last) continue;

    // Each lane finishes the distances that it wrote itself.
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float* row = outputs.rows[half];
      for (int column = own_column(); column < min(first, outputs.widths[half]);
           column += tile_columns) {
        row[column] = gibbs.weight(row[column] - least[half]) * scales[half];
        row[column + 1] = gibbs.weight(row[column + 1] - least[half]) * scales[half];
      }
    }
  }
}

Buffer<float> mean_of(Stream& stream, MatrixView<const float> rows) {
  Buffer<float> owned = stream.allocate<float>(rows.columns);
  float* mean = owned.get();
  for_each_warp(stream, rows.columns, [=] __device__(Index k) {
    float sum = 0;
    for (Index i = lane_number(); i < rows.rows; i += warp_size) sum += at(rows, i, k);
    sum = sum_lanes(sum);
    if (lane_number() == 0) mean[k] = sum / static_cast<float>(rows.rows);
  });
  return owned;
}

}  // namespace

void gibbs_batch(Stream& stream, MatrixView<const float> points, MatrixView<const float> prototypes,
                 float lambda, MatrixView<float> out) {
  const Buffer<float> centre = mean_of(stream, prototypes);
  const Index whole_groups = divide_up(prototypes.rows, group_columns) * group_columns;
  const CentredColumns<all_parts> prepared(stream, prototypes, {centre.get(), 1, points.columns},
                                           nullptr, whole_groups);
  const auto rate = static_cast<float>(
      std::clamp<double>(lambda * std::numbers::log2e, 1e-36, std::numeric_limits<float>::max()));
  const Gibbs gibbs{points,         prototypes, centre.get(), prepared.columns,
                    prepared.norms, lambda,     rate,         out};
  const double seconds =
      steps_for(points.columns) * seconds_for_panel_step(stream, prototypes.rows);
  stream.in_short_launches(divide_up(points.rows, panel_rows), seconds,
                           [&](Index first, Index count) {
                             launch(stream, distribute, panel_grid(count), gibbs, first);
                           });
}

}  // namespace relspace::cuda
