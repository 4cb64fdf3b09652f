// The score of one pair of rows, as results have it: for bytes the integer, and for floats a sum of
// differences or products of the values as given. It depends on the two rows alone.
#pragma once

#include "kernels/cuda/best.cuh"
#include "kernels/cuda/elements.cuh"

namespace relspace::cuda {

// The lanes that compare a pair of rows together. A few floats are one lane's work, and are added
// in the order of search_directly, which therefore finds final scores.
constexpr int team_for(const Side& side) {
  return side.element != Element::uint8 && side.dimension <= small_dimension ? 1 : long_row_team;
}

enum class Term { product, difference, magnified_difference };

template <class T, Term term>
__device__ __forceinline__ float add_terms(float sum, const Piece& a, const Piece& b) {
#pragma unroll
  for (int k = 0; k < values_in_piece<T>; ++k) {
    const auto x = number_in<T>(a, k);
    const auto y = number_in<T>(b, k);
    if constexpr (term == Term::product) {
      sum = fmaf(static_cast<float>(x), static_cast<float>(y), sum);
    } else {
      const auto gap = static_cast<float>(term == Term::difference ? x - y : (x - y) * magnifier);
      sum = fmaf(gap, gap, sum);
    }
  }
  return sum;
}

// For several rows `a` at once, so that `b` is read once.
template <class T, Term term, int count>
__device__ __forceinline__ void add_rows(float (&totals)[count], const Piece* const (&a)[count],
                                         const Piece* b, int pieces, int team) {
  if (team == 1) {
#pragma unroll 1
    for (int i = 0; i < pieces; ++i) {
#pragma unroll
      for (int row = 0; row < count; ++row)
        totals[row] = add_terms<T, term>(totals[row], Piece(a[row][i]), Piece(b[i]));
    }
    return;
  }
  // A run's loads start together, and sums of short runs round less.
  constexpr int run = term == Term::magnified_difference ? 2 : 4;
#pragma unroll 1
  for (int first = lane_number() % long_row_team; first < pieces; first += run * long_row_team) {
    const auto load_run = [&](const Piece* row, Piece(&loaded)[run]) {
#pragma unroll
      for (int i = 0; i < run; ++i) {
        const int piece = first + i * long_row_team;
        loaded[i] = piece < pieces ? row[piece] : Piece{};
      }
    };
    Piece of_b[run];
    load_run(b, of_b);
#pragma unroll
    for (int row = 0; row < count; ++row) {
      Piece of_a[run];
      load_run(a[row], of_a);
      float sum = 0;
#pragma unroll
      for (int i = 0; i < run; ++i) sum = add_terms<T, term>(sum, of_a[i], of_b[i]);
      totals[row] += sum;
    }
  }
#pragma unroll
  for (float& total : totals) total = sum_lanes(total, long_row_team);
}

// Every lane of the warp must call these. A team with nothing to compare passes 0 pieces.

template <class T, bool dot, int count>
__device__ __forceinline__ void ranks_of_floats(Rank (&ranks)[count],
                                                const Piece* const (&a)[count], const Piece* b,
                                                int pieces, int team) {
  float sums[count]{};
  add_rows<T, dot ? Term::product : Term::difference>(sums, a, b, pieces, team);
  bool again = false;
#pragma unroll
  for (int row = 0; row < count; ++row) {
    ranks[row] = rank_of(dot ? 0 - sums[row] : sums[row]);
    again |= pieces > 0 && sums[row] <= tiny;
  }
  if (dot || !any_lane(again)) return;
  float magnified[count]{};
  add_rows<T, Term::magnified_difference>(magnified, a, b, again ? pieces : 0, team);
#pragma unroll
  for (int row = 0; row < count; ++row) {
    if (again && sums[row] <= tiny) ranks[row] = rank_of_magnified(magnified[row]);
  }
}

template <class T, bool dot>
__device__ __forceinline__ Rank rank_of_floats(const Piece* a, const Piece* b, int pieces,
                                               int team) {
  Rank rank[1];
  ranks_of_floats<T, dot>(rank, {a}, b, pieces, team);
  return rank[0];
}

__device__ __forceinline__ Rank rank_of_bytes(const Direction& direction, int query, int target,
                                              int pieces) {
  const Piece* a = direction.queries.row(query);
  const Piece* b = direction.targets.row(target);
  unsigned sum = 0;
#pragma unroll 2
  for (int i = lane_number() % long_row_team; i < pieces; i += long_row_team) {
    const Piece x = a[i];
    const Piece y = b[i];
#pragma unroll
    for (int k = 0; k < 4; ++k) {
      sum = direction.measure == Measure::hamming ? sum + __popc(x.words[k] & y.words[k])
                                                  : __dp4a(x.words[k], y.words[k], sum);
    }
  }
  const auto product = static_cast<int>(sum_lanes(sum, long_row_team));
  // The parts may wrap around, but the score fits.
  const auto score = static_cast<unsigned>(multiply_add(product, product_weight(direction.measure),
                                                        direction.targets.term<int>(target))) +
                     static_cast<unsigned>(direction.queries.term<int>(query));
  return rank_of(static_cast<int>(score));
}

// The key of row `first + lane_number()` of the targets, or no_key from `end` on.
template <class T, bool dot>
__device__ __forceinline__ Key key_of_lanes_row(const Direction& direction, int query, int first,
                                                int end) {
  const int team = team_for(direction.queries);
  const int teams = warp_size / team;
  Rank own = 0;
#pragma unroll 1
  for (int done = 0; done < warp_size && first + done < end; done += teams) {
    const int wanted = first + done + (team == 1 ? lane_number() : lane_number() / long_row_team);
    const int row = min(wanted, end - 1);
    const int pieces = wanted < end ? direction.queries.pieces : 0;
    Rank rank = 0;
    if constexpr (std::is_same_v<T, std::uint8_t>) {
      rank = rank_of_bytes(direction, query, row, pieces);
    } else {
      rank = rank_of_floats<T, dot>(direction.queries.row(query), direction.targets.row(row),
                                    pieces, team);
    }
    rank = from_lane(rank, lane_number() * team % warp_size);
    if (lane_number() >= done) own = rank;
  }
  return first + lane_number() < end ? key_of(own, first + lane_number()) : no_key;
}

// Calls use(Type<T>()) for the type of `element`, which is a float.
template <class Use>
void for_float_type(Element element, const Use& use) {
  if (element == Element::float16) use(Type<Float16>());
  if (element == Element::bfloat16) use(Type<BFloat16>());
  if (element == Element::float32) use(Type<float>());
  if (element == Element::float64) use(Type<double>());
}

}  // namespace relspace::cuda
