// A block's product with a panel of columns, to the precision of float32. Each warp has 16 rows and
// keeps all their sums in registers. The columns pass through shared memory, a step ahead.
#pragma once

#include "kernels/cuda/float_products.cuh"

namespace relspace::cuda {

inline constexpr int all_parts = 3;
inline constexpr int panel_rows = panel_warps * granule;
inline constexpr int panel_threads = panel_warps * warp_size;
inline constexpr int panel_groups = panel_columns / group_columns;
inline constexpr int stage_pieces = panel_columns / tile_columns * tile_pieces<all_parts>;

inline Grid panel_grid(Index blocks) {
  return {blocks, panel_threads, 2 * stage_pieces * sizeof(Piece)};
}

// Estimates one multiprocessor's time for a step of a block.
inline double seconds_for_panel_step(const Stream& stream, Index columns) {
  constexpr int products = 6;
  constexpr int columns_like_making_rows = 128;
  const Index pairs = panel_rows * (columns + columns_like_making_rows);
  return static_cast<double>(pairs) * step_terms * sizeof(BFloat16) * products /
         stream.gpu->tuning.tensor_bytes;
}

class Panel {
 public:
  // The columns from `first` on.
  __device__ Panel(int first, const Columns<all_parts>& columns)
      : columns_(columns),
        first_(first),
        width_(min(columns.tile_count * tile_columns - first, int{panel_columns})) {}

  __device__ static int first_row_of_warp() {
    return static_cast<int>(threadIdx.x) / warp_size * granule;
  }

  // By the whole block. make_rows(step, terms) sets the lane's terms, for each step in turn, and
  // returns whether the warp has any that count.
  template <class MakeRows>
  __device__ void multiply(Index first_step, int steps, MakeRows make_rows) {
    const Piece* next = columns_.at(first_step, first_) + threadIdx.x;
    const auto start_stage = [&](int step) {
      const int count = width_ / tile_columns * tile_pieces<all_parts>;
      Piece* to = stage(step) + threadIdx.x;
#pragma unroll
      for (int i = 0; i < stage_pieces; i += panel_threads) {
        if (i < count - static_cast<int>(threadIdx.x)) start_copy(to + i, next + i);
      }
      group_copies();
      next += columns_.tile_count * tile_pieces<all_parts>;
    };
    start_stage(0);
#pragma unroll 1
    for (int step = 0; step < steps; ++step) {
      wait_for_copies<0>();
      __syncthreads();  // This step has arrived, and the last one's stage is free.
      if (step + 1 < steps) start_stage(step + 1);
      RowTerms terms;
      if (!make_rows(step, terms)) continue;
      const RowStep<all_parts> rows(terms);
#pragma unroll
      for (int group = 0; group < panel_groups; ++group) {
        if (group * group_columns >= width_) break;
        rows.add_products(sums_[group], stage(step) + group * group_tiles * tile_pieces<all_parts>);
      }
    }
    __syncthreads();  // Another product may follow.
  }

  // Calls use(half, column, sum, next sum) for the lane's rows, and its pairs of columns from an
  // even one on. Up to a group's end, it also does so for columns past the last tile, with any
  // sums.
  template <class Use>
  __device__ __forceinline__ void for_each_pair(Use use) {
#pragma unroll
    for (int group = 0; group < panel_groups; ++group) {
      if (group * group_columns >= width_) break;
#pragma unroll
      for (int i = 0; i < 2 * group_tiles; ++i) {
        float (&four)[4] = sums_[group][i / 2];
        const int column = first_ + own_column() + group * group_columns + i / 2 * tile_columns;
        use(i % 2, column, four[i % 2 * 2], four[i % 2 * 2 + 1]);
      }
    }
  }

  // Likewise use(half, column, sum).
  template <class Use>
  __device__ __forceinline__ void for_each(Use use) {
    for_each_pair([&](int half, int column, float& sum, float& next) {
      use(half, column, sum);
      use(half, column + 1, next);
    });
  }

 private:
  __device__ static Piece* stage(int step) {
    return shared_memory<Piece>() + step % 2 * stage_pieces;
  }

  const Columns<all_parts>& columns_;
  int first_;
  int width_;
  GroupProducts sums_[panel_groups] = {};
};

}  // namespace relspace::cuda
