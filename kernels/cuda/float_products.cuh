// Products of float32 on the tensor cores, for kernels that make one operand in registers.
//
// Each value is split into bfloat16 parts. With two parts, three products give about 16 bits; with
// three parts, six give all 24. Before 8.0 there is no bfloat16, and the same calls use floats.
//
// A warp multiplies 16 rows by prepared columns, 16 terms in a step. Below, g = lane / 4 and
// t = lane % 4. A lane supplies terms 4 t to 4 t + 3 of rows g and g + 8, or of column g of a tile.
#pragma once

#include "kernels/cuda/launch.cuh"

namespace relspace::cuda {

inline constexpr int step_terms = 16;
inline constexpr int tile_columns = 8;
inline constexpr int group_tiles = 4;
inline constexpr int group_columns = group_tiles * tile_columns;

// One step of one tile.
template <int parts>
inline constexpr int tile_pieces =
    parts * step_terms * tile_columns * sizeof(BFloat16) / sizeof(Piece);

// [n][i] belongs to row g + 8 (i / 2) and to column 8 n + 2 t + i % 2 of a group.
using GroupProducts = float[group_tiles][4];

struct alignas(16) Four {
  float at[4];
};

// A lane's terms of its two rows.
struct RowTerms {
  Four of[2];
};

struct alignas(8) TwoWords {
  std::uint32_t at[2];
};

__device__ __forceinline__ int own_row(int half) { return lane_number() / 4 + 8 * half; }
__device__ __forceinline__ int own_term(int step) {
  return step * step_terms + lane_number() % 4 * 4;
}
__device__ __forceinline__ int own_column() { return lane_number() % 4 * 2; }

__device__ __forceinline__ bool is_aligned(const float* row) {
  return reinterpret_cast<std::uintptr_t>(row) % sizeof(Four) == 0;
}

// The values from `first` on, and zeros from `end` on. `in_fours` promises that the row is aligned
// and that `end` is a multiple of 4, which saves a branch.
template <bool in_fours = false>
__device__ __forceinline__ Four load_four(const float* row, int first, int end) {
  if (in_fours) return first < end ? *reinterpret_cast<const Four*>(row + first) : Four{};
  if (first + 4 <= end && is_aligned(row)) return *reinterpret_cast<const Four*>(row + first);
  Four values;
#pragma unroll
  for (int i = 0; i < 4; ++i) values.at[i] = first + i < end ? row[first + i] : 0;
  return values;
}

// By the four lanes that share a row, for the steps that they will load later.
__device__ __forceinline__ void prefetch_row(const float* row, int dimension) {
  constexpr int line = 128 / sizeof(float);
#pragma unroll 1
  for (int k = lane_number() % 4 * line; k < min(dimension, prefetched_floats); k += 4 * line) {
    prefetch(row + k);
  }
}

// Subtracts `centre`, and returns the sum of squares.
__device__ __forceinline__ float centre_on(const Four& centre, Four& values) {
  float sum = 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    values.at[i] -= centre.at[i];
    sum += values.at[i] * values.at[i];
  }
  return sum;
}

// Takes the nearest bfloat16 out of each value.
__device__ __forceinline__ TwoWords take_part(Four& values) {
  TwoWords part;
#pragma unroll
  for (int i = 0; i < 4; i += 2) {
    const std::uint32_t word = part.at[i / 2] = to_bfloat16(values.at[i], values.at[i + 1]);
    values.at[i] -= __uint_as_float(word << 16);
    values.at[i + 1] -= __uint_as_float(word & 0xffff0000);
  }
  return part;
}

// Before 8.0, where a tile has terms 4 t to 4 t + 3 of a column. Lanes then read different banks.
__device__ __forceinline__ int place_in_float_tile(int column, int t) {
  return t * tile_columns + column % 2 * 4 + column / 2;
}

template <int parts>
__device__ __forceinline__ void write_tile(Piece* to, Four values) {
  if (architecture() < 80) {
    reinterpret_cast<Four*>(to)[place_in_float_tile(lane_number() / 4, lane_number() % 4)] = values;
  } else {
#pragma unroll
    for (int part = 0; part < parts; ++part) {
      reinterpret_cast<TwoWords*>(to)[part * warp_size + lane_number()] = take_part(values);
    }
  }
}

// One step of the warp's rows. The order of a step's terms does not matter, so long as rows and
// columns agree: what the instruction takes as terms 2 t + 8 and 2 t + 9 are a lane's last two.
template <int parts>
class RowStep {
 public:
  __device__ explicit RowStep(RowTerms terms) {
    if (architecture() < 80) {
#pragma unroll
      for (int other = 0; other < 4; ++other)
        floats_[other] = other == 0 ? terms : exchange(terms, other);
    } else {
#pragma unroll
      for (int i = 0; i < 2 * parts; ++i) {
        const TwoWords words = take_part(terms.of[i % 2]);
        words_[i / 2][i % 2] = words.at[0];
        words_[i / 2][i % 2 + 2] = words.at[1];
      }
    }
  }

  // Tensor cores round towards zero, so a step's products are summed apart, the smallest first.
  __device__ void add_products(GroupProducts& sums, const Piece* tiles) const {
    GroupProducts step{};
    architecture() < 80 ? multiply_floats(step, tiles) : multiply_parts(step, tiles);
#pragma unroll
    for (int i = 0; i < 4 * group_tiles; ++i) sums[i / 4][i % 4] += step[i / 4][i % 4];
  }

 private:
  __device__ void multiply_parts(GroupProducts& step, const Piece* tiles) const {
    std::uint32_t columns[parts][group_tiles][2];
#pragma unroll
    for (int i = 0; i < parts * group_tiles; ++i) {
      const TwoWords words =
          reinterpret_cast<const TwoWords*>(tiles)[i * warp_size + lane_number()];
      columns[i % parts][i / parts][0] = words.at[0];
      columns[i % parts][i / parts][1] = words.at[1];
    }
#pragma unroll
    for (int order = parts - 1; order >= 0; --order) {
#pragma unroll
      for (int part = 0; part < parts; ++part) {
        if (part <= order) multiply_16x32(step, words_[part], columns[order - part]);
      }
    }
  }

  __device__ void multiply_floats(GroupProducts& step, const Piece* tiles) const {
#pragma unroll
    for (int n = 0; n < group_tiles; ++n) {
#pragma unroll
      for (int i = 0; i < 8; ++i) {
        const int other = i / 2;
        const int place = place_in_float_tile(own_column() + i % 2, lane_number() % 4 ^ other);
        const Four column = reinterpret_cast<const Four*>(tiles + n * tile_pieces<parts>)[place];
#pragma unroll
        for (int k = 0; k < 8; ++k) {
          step[n][k / 4 * 2 + i % 2] += floats_[other].of[k / 4].at[k % 4] * column.at[k % 4];
        }
      }
    }
  }

  std::uint32_t words_[parts][4];
  RowTerms floats_[4];  // Of the lane whose number differs from this one's by these bits.
};

// Prepared columns, step after step.
template <int parts>
struct Columns {
  Piece* tiles;
  int tile_count;  // In a step.

  __device__ Piece* at(Index step, int column) const {
    return tiles + (step * tile_count + column / tile_columns) * tile_pieces<parts>;
  }
};

constexpr int steps_for(Index terms) { return static_cast<int>(divide_up(terms, step_terms)); }

// The rows of a matrix as columns, each less a row of `centres`, and their squared norms.
template <int parts>
struct CentredColumns {
  Buffer<std::byte> owner;
  float* norms;
  Columns<parts> columns;

  // `centre_numbers` is on the device; if it is null, every row takes the first centre. Columns of
  // zeros follow, up to at least `count`.
  CentredColumns(Stream& stream, MatrixView<const float> rows, MatrixView<const float> centres,
                 const int* centre_numbers, Index count);
};

// The warp's rows less a centre, step by step.
struct CentredRows {
  const float* rows[2];
  const float* centre;
  int dimension;
  float shares[2] = {};  // The lane's, of the squared norms.

  template <bool in_fours = false>
  __device__ RowTerms load(int step) const {
    return {{load_four<in_fours>(rows[0], own_term(step), dimension),
             load_four<in_fours>(rows[1], own_term(step), dimension)}};
  }
  // Each step once.
  template <bool in_fours = false>
  __device__ RowTerms centred(RowTerms loaded, int step) {
    const Four origin = load_four<in_fours>(centre, own_term(step), dimension);
#pragma unroll
    for (int half = 0; half < 2; ++half) shares[half] += centre_on(origin, loaded.of[half]);
    return loaded;
  }
  __device__ float norm(int half) const { return sum_lanes(shares[half], 4); }

  // All steps, against a group of columns in global memory that starts at any tile.
  template <int parts>
  __device__ void multiply(GroupProducts& sums, const Columns<parts>& columns, int first_column) {
    const bool aligned = is_aligned(rows[0]) && is_aligned(rows[1]) && is_aligned(centre);
    any_lane(dimension % 4 != 0 || !aligned) ? multiply_as<false>(sums, columns, first_column)
                                             : multiply_as<true>(sums, columns, first_column);
  }

  template <bool in_fours, int parts>
  __device__ void multiply_as(GroupProducts& sums, const Columns<parts>& columns,
                              int first_column) {
    const int steps = steps_for(dimension);
    // Products of floats need the registers themselves.
    const int in_flight = architecture() < 80 ? 1 : steps_in_flight;
#pragma unroll 1
    for (int first = 0; first < steps; first += in_flight) {
      RowTerms loaded[steps_in_flight];
#pragma unroll
      for (int i = 0; i < steps_in_flight; ++i)
        loaded[i] = i < in_flight ? load<in_fours>(first + i) : RowTerms{};
#pragma unroll
      for (int i = 0; i < steps_in_flight; ++i) {
        if (i >= in_flight || first + i >= steps) break;
        RowStep<parts>(centred<in_fours>(loaded[i], first + i))
            .add_products(sums, columns.at(first + i, first_column));
      }
    }
  }
};

}  // namespace relspace::cuda
