// The search of float32 rows where one side is short, such as one query against a gallery. The long
// side is read where it lies, once, and is centred and split into bfloat16 parts in registers.
//
// A warp takes a run of the long side's granules and 32 rows of the short side, as columns.
#include "kernels/cuda/best.cuh"
#include "kernels/cuda/copies.hpp"
#include "kernels/cuda/float_products.cuh"

namespace relspace::cuda {
namespace {

constexpr int parts = 2;
// Longer runs write the short side's minima less often, but leave fewer warps.
constexpr Index longest_run = 32;
constexpr Index runs_per_multiprocessor = 64;

struct ShortSearch {
  Side rows;  // The long side.
  Side columns;
  Table of_rows;
  Table of_columns;
  const float* centre;
  Columns<parts> prepared;
  const float* column_norms;
  float scale;  // Of the norms, in a lower bound.
  float weight;

  __device__ float term(const Side& side, int row, float norm) const {
    return row >= side.row_count || side.term<float>(row) == infinity ? infinity : scale * norm;
  }

  __device__ const float* floats_of(int row) const {
    return reinterpret_cast<const float*>(rows.row(row));
  }

  __device__ void search(int first_row, int end_row, int first_column) const {
    constexpr int lane_columns = 2 * group_tiles;
    const auto column_of = [&](int j) {
      return first_column + j / 2 * tile_columns + own_column() + j % 2;
    };
    float column_terms[lane_columns];
#pragma unroll
    for (int j = 0; j < lane_columns; ++j)
      column_terms[j] = term(columns, column_of(j), column_norms[column_of(j)]);

    LeastTwo for_columns[lane_columns];
    for (int first = first_row; first < end_row; first += granule) {
      const int own[]{first + own_row(0), first + own_row(1)};
      CentredRows centred{{floats_of(own[0]), floats_of(own[1])}, centre, rows.dimension};
#pragma unroll
      for (const int row : own) {
        if (row + granule < end_row) prefetch_row(floats_of(row + granule), rows.dimension);
      }
      GroupProducts sums{};
      centred.multiply(sums, prepared, first_column);
      const float norms[]{centred.norm(0), centred.norm(1)};
      rows.watch_norm(norms[0] + norms[1]);
      const float row_terms[]{term(rows, own[0], norms[0]), term(rows, own[1], norms[1])};
      const auto score = [&](int half, int j) {
        return multiply_add(sums[j / 2][2 * half + j % 2], weight,
                            row_terms[half] + column_terms[j]);
      };

      // Each half of the lane's columns lies in one granule, and so in one set.
#pragma unroll
      for (int part = 0; part < 2; ++part) {
        if (!of_rows.wanted() || first_column + part * granule >= columns.row_count) break;
        LeastTwo for_rows[2];
#pragma unroll
        for (int i = 0; i < lane_columns; ++i) {
          const int j = part * lane_columns / 2 + i / 2;
          for_rows[i % 2].offer(score(i % 2, j), column_of(j));
        }
        const Index entry = of_rows.entry(first + own_row(lane_number() % 2),
                                          columns.set_of(first_column + part * granule));
        merge_sharers<1>(for_rows).commit(of_rows, entry).take();
      }

      if (!of_columns.wanted()) continue;
#pragma unroll
      for (int i = 0; i < 2 * lane_columns; ++i)
        for_columns[i / 2].offer(score(i % 2, i / 2), own[i % 2]);
      const int set = rows.set_of(first);
      if (first + granule < end_row && rows.set_of(first + granule) == set) continue;
      const LeastTwo merged = merge_sharers<4>(for_columns);
      const int column = column_of(lane_number() / 4);
      if (column < columns.row_count)
        merged.commit(of_columns, of_columns.entry(column, set)).take();
#pragma unroll
      for (LeastTwo& restarted : for_columns) restarted = {};
    }
  }
};

}  // namespace

void search_short_side(Stream& stream, const Search& search) {
  const bool a_is_short = search.a.row_count < search.b.row_count;
  const Side& rows = a_is_short ? search.b : search.a;
  const Side& columns = a_is_short ? search.a : search.b;
  const Index groups = divide_up(columns.row_count, group_columns);
  const Buffer<void> owned_centre = centre_of(stream, rows, search.measure);
  const auto* centre = static_cast<const float*>(owned_centre.get());
  const CentredColumns<parts> prepared(stream, columns.floats(0, columns.row_count),
                                       {centre, 1, columns.dimension}, nullptr,
                                       groups * group_columns);
  const ShortSearch task{
      rows,
      columns,
      a_is_short ? search.backward : search.forward,
      a_is_short ? search.forward : search.backward,
      centre,
      prepared.columns,
      prepared.norms,
      static_cast<float>(term_scale(search.measure, rows.dimension, Rounding::parts)),
      static_cast<float>(product_weight(search.measure))};

  const Index runs = runs_per_multiprocessor * stream.gpu->properties.multiProcessorCount;
  const Index run = granule * std::clamp<Index>(rows.row_count / granule / runs, 1, longest_run);
  // Neighbouring warps take the same run, which they share in the cache.
  for_each_warp(stream, divide_up(rows.row_count, run) * groups,
                seconds_to_read(stream, rows, 3 * run), [=] __device__(Index i) {
                  const Index first = i / groups * run;
                  task.search(static_cast<int>(first),
                              static_cast<int>(min(first + run, Index{task.rows.row_count})),
                              static_cast<int>(i % groups) * group_columns);
                });
}

}  // namespace relspace::cuda
