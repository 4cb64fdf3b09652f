// The frame of a product-like kernel: 256 threads own 64 by 64 results, 4 by 4 each, and take the
// terms of their sums from shared memory, a slice at a time.
#pragma once

#include "kernels/cuda/launch.cuh"

namespace relspace::cuda {

// Four neighbouring lanes lie two by two. Lanes that are 1 or 2 apart share a wide load.
__device__ __forceinline__ int owned_row(int i) {
  return static_cast<int>(threadIdx.x / warp_size * 2 + threadIdx.x / 2 % 2) * 4 + i;
}
__device__ __forceinline__ int owned_column(int j) {
  return static_cast<int>(threadIdx.x % warp_size / 4 * 2 + threadIdx.x % 2) * 4 + j;
}

template <class Use>
__device__ __forceinline__ void for_each_owned(Use use) {
#pragma unroll
  for (int i = 0; i < 4; ++i) {
#pragma unroll
    for (int j = 0; j < 4; ++j) use(i, j);
  }
}

// The first row and column of the block's results, in a matrix that is `columns` wide.
struct Corner {
  Index row;
  Index column;

  __device__ Corner(Index block, Index columns)
      : row(block / divide_up(columns, square_tile) * square_tile),
        column(block % divide_up(columns, square_tile) * square_tile) {}
};

// The 4 spreads a column over the banks, and keeps a thread's four values aligned for one load.
template <class T>
using Terms = T[slice_depth][square_tile + 4];

// terms[k][i] = matrix(first_row + i, first_term + k), or 0 past its edges.
template <class T>
__device__ __forceinline__ void load_terms(Terms<T>& terms, const MatrixView<const T>& matrix,
                                           Index first_row, Index first_term) {
  // The block loads 32 rows of 8 terms at a time. Neighbouring lanes read neighbouring values.
  constexpr int height = 32;
  constexpr int width = default_threads / height;
  const bool in_rows = matrix.column_stride == 1;
  const int n = static_cast<int>(threadIdx.x);
  const int own_i = in_rows ? n / width : n % height;
  const int own_k = in_rows ? n % width : n / height;
  const auto rows = static_cast<int>(min(matrix.rows - first_row, Index{square_tile})) - own_i;
  const auto depth = static_cast<int>(min(matrix.columns - first_term, Index{slice_depth})) - own_k;
  const Index own =
      (first_row + own_i) * matrix.row_stride + (first_term + own_k) * matrix.column_stride;
#pragma unroll
  for (int i = 0; i < square_tile; i += height) {
#pragma unroll
    for (int k = 0; k < slice_depth; k += width) {
      const Index place = own + i * matrix.row_stride + k * matrix.column_stride;
      terms[own_k + k][own_i + i] = i < rows && k < depth ? matrix.data[place] : 0;
    }
  }
}

template <class T>
struct alignas(16) Slice {
  Terms<T> left;
  Terms<T> right;

  // Calls use(i, j, k, left value, right value) for each owned result and each term k.
  template <class Use>
  __device__ __forceinline__ void combine(Use use) const {
    struct alignas(16) Four {
      T at[4];
    };
#pragma unroll 4
    for (int k = 0; k < slice_depth; ++k) {
      const Four x = *reinterpret_cast<const Four*>(&left[k][owned_row(0)]);
      const Four y = *reinterpret_cast<const Four*>(&right[k][owned_column(0)]);
      for_each_owned([&](int i, int j) { use(i, j, k, x.at[i], y.at[j]); });
    }
  }
};

}  // namespace relspace::cuda
