// The end of every search kernel: from a warp's 64 by 64 products, in registers, to the least score
// of each row against each set, in both directions.
//
// A block is four warps, two by two on a tile. Every loop here is unrolled, so that registers are
// indexed by constants, and every branch is taken by the whole warp.
#pragma once

#include "kernels/cuda/best.cuh"

namespace relspace::cuda {

inline constexpr int search_threads = 4 * warp_size;
inline constexpr int warp_tile = tile / 2;

// The rows of `a` and of `b` that a lane's Sums belong to: row(i) + lane_row() for i < count.
// The `sharers` lanes that have the same rows lie `spacing` apart.
struct RowsOfA {
  static constexpr int count = 8;
  static constexpr int sharers = 4;
  static constexpr int spacing = 1;
  __device__ static constexpr int row(int i) { return 8 * i; }
  __device__ static int lane_row() { return lane_number() / 4; }
  __device__ static int warp_row() { return static_cast<int>(threadIdx.x) / 64 * warp_tile; }
};

struct RowsOfB {
  static constexpr int count = 16;
  static constexpr int sharers = 8;
  static constexpr int spacing = 4;
  __device__ static constexpr int row(int i) { return 8 * (i / 2) + i % 2; }
  __device__ static int lane_row() { return lane_number() % 4 * 2; }
  __device__ static int warp_row() { return static_cast<int>(threadIdx.x) / 32 % 2 * warp_tile; }
};

template <class Sum>
__device__ __forceinline__ Sum& sum_at(Sums<Sum>& sums, int a, int b) {
  return sums[a / 2][b / 2][a % 2 * 2 + b % 2];
}

// One side of a warp's tile. It is read before the products are taken, which hide the wait.
template <class Rows, class Score>
struct Edge : Rows {
  static constexpr int granules = warp_tile / granule;
  static constexpr int no_set = -1;

  int first;
  bool empty;
  int first_set;
  int sets[granules];  // As they are stored, or no_set past the region's end.
  Score terms[Rows::count];

  __device__ Edge(const Side& side, int tile_first, int end)
      : first(tile_first + Rows::warp_row()), empty(first >= end), first_set(side.first_set) {
#pragma unroll
    for (int i = 0; i < granules; ++i) {
      sets[i] = first + i * granule < end ? side.granule_sets[first / granule + i] : no_set;
    }
#pragma unroll
    for (int i = 0; i < Rows::count; ++i) {
      terms[i] = side.term<Score>(first + Rows::lane_row() + Rows::row(i));
    }
  }
};

// score(q, t) + shift(its row) is the score of the lane's q-th query and t-th target row. Queries
// go in two halves of 32, so that each lane is left with one.
template <class Best, class Queries, class Targets, class ScoreOf, class ShiftOf>
__device__ __forceinline__ void scan_direction(const Queries& queries, const Targets& targets,
                                               const Table& table, ScoreOf score, ShiftOf shift) {
  constexpr int sharers = Queries::sharers;
  constexpr int per_granule = Targets::count / Targets::granules;
  const int own_row =
      Queries::lane_row() + Queries::row(lane_number() / Queries::spacing % sharers);
#pragma unroll
  for (int half = 0; half < 2; ++half) {
    const int own_set = pick(own_row < granule, queries.sets[2 * half], queries.sets[2 * half + 1]);
    const int query = queries.first + half * warp_size + own_row;
    const auto term = shift(query);
    Best best[sharers];
#pragma unroll
    for (int g = 0; g < Targets::granules; ++g) {
#pragma unroll
      for (int t = g * per_granule; t < (g + 1) * per_granule; ++t) {
#pragma unroll
        for (int q = 0; q < sharers; ++q)
          best[q].offer(score(half * sharers + q, t), Targets::row(t));
      }
      const int set = targets.sets[g];
      const int next_set = g + 1 < Targets::granules ? targets.sets[g + 1] : Targets::no_set;
      if (next_set == set) continue;
#pragma unroll
      for (Best& own : best) own.add_to_row(targets.first + Targets::lane_row());
      Best merged = merge_sharers<Queries::spacing>(best);
      merged.add_to_scores(term);
      if (own_set != Queries::no_set)
        merged.commit(table, table.entry(query, set - targets.first_set)).take();
#pragma unroll
      for (Best& restarted : best) restarted = {};
    }
  }
}

// A score is weight * sum + the two rows' terms.
template <class Best, class Score>
__device__ __forceinline__ void scan(const Search& search, const Edge<RowsOfA, Score>& a,
                                     const Edge<RowsOfB, Score>& b, Sums<Score>& sums,
                                     Score weight) {
  const auto with_b_term = [&](int i, int j) {
    return multiply_add(sum_at(sums, i, j), weight, b.terms[j]);
  };
  if constexpr (!ordered_terms<Score>) {
#pragma unroll
    for (int i = 0; i < RowsOfA::count; ++i) {
#pragma unroll
      for (int j = 0; j < RowsOfB::count; ++j) sum_at(sums, i, j) = with_b_term(i, j);
    }
  }
  scan_direction<Best>(
      a, b, search.forward,
      [&](int i, int j) { return ordered_terms<Score> ? with_b_term(i, j) : sum_at(sums, i, j); },
      [&](int row) { return search.a.term<Score>(row); });
  if (search.backward.wanted()) {
    scan_direction<Best>(
        b, a, search.backward,
        [&](int j, int i) {
          return multiply_add(sum_at(sums, i, j), ordered_terms<Score> ? weight : Score{1},
                              a.terms[i]);
        },
        [&](int row) { return ordered_terms<Score> ? search.b.term<Score>(row) : Score{0}; });
  }
}

}  // namespace relspace::cuda
