// From the float search's scores to values that depend on the two sets alone.
//
// The winner's value is taken from differences. The runner-up's score is a lower bound for every
// other row, so if it is larger, the winner stands. Otherwise the whole set is searched again by
// differences. Either way, the result is the first row with the least such value.
#include <algorithm>
#include <bit>

#include "kernels/cuda/elements.cuh"
#include "kernels/cuda/ranks.cuh"

namespace relspace::cuda {
namespace {

// Below this, float sums may have lost terms to underflow.
constexpr float tiny = 1e-28F;
// The rows that one warp searches again at a time.
constexpr int segment = 64;

// The lanes that compare a pair of rows together.
constexpr int team = 4;
// On a multiprocessor. So few leave registers for all the loads of a run to start at once.
constexpr int resident_blocks = 4;

// This lane's share of the squared distance or the product. Only short runs are added as Real.
template <class T, class Real, bool dot>
__device__ __forceinline__ double share_of_sum(const Direction& direction, int query, int target) {
  // Doubles that stand in for floats are rare, and should not take registers from more warps.
  constexpr int run = sizeof(Real) > sizeof(number(T{})) ? 1 : 4;
  const Piece* a = direction.queries.row(query) + lane_number() % team;
  const Piece* b = direction.targets.row(target) + lane_number() % team;
  double total = 0;
#pragma unroll 1
  for (int left = direction.queries.pieces - lane_number() % team; left > 0; left -= run * team) {
    Piece of_a[run];
    Piece of_b[run];
#pragma unroll
    for (int i = 0; i < run; ++i, a += team, b += team) {
      of_a[i] = i * team < left ? *a : Piece{};
      of_b[i] = i * team < left ? *b : Piece{};
    }
    Real sum = 0;
#pragma unroll
    for (int i = 0; i < run; ++i) {
#pragma unroll
      for (int k = 0; k < values_in_piece<T>; ++k) {
        const Real x = number_in<T>(of_a[i], k);
        const Real y = number_in<T>(of_b[i], k);
        sum = fma(dot ? x : x - y, dot ? y : x - y, sum);
      }
    }
    total += sum;
  }
  return total;
}

// The squared distance, or the negated product. Every lane of the warp must call it.
template <class T, bool dot>
__device__ __forceinline__ double exact_score(const Direction& direction, int query, int target,
                                              bool active) {
  double sum = 0;
  if constexpr (!std::is_same_v<T, double>) {
    if (active) sum = share_of_sum<T, float, dot>(direction, query, target);
    sum = sum_lanes(sum, team);
  }
  const bool again = active && fabs(sum) < tiny;
  if (any_lane(again)) {
    const double share = again ? share_of_sum<T, double, dot>(direction, query, target) : 0;
    sum = sum_lanes(share, team) + (again ? 0 : sum);
  }
  return dot ? -sum : sum;
}

__device__ __forceinline__ Key final_key(const Direction& direction, double score, int row) {
  return key_of(static_cast<float>(direction.measure == Measure::distance ? sqrt(score) : score),
                row);
}

// A team for each entry. Neighbouring teams take `band` columns of one query, and so share its row.
// doubts[0] counts the entries that are listed after it.
template <class T, bool dot>
__global__ void __launch_bounds__(default_threads, resident_blocks)
    check_winners(Direction direction, int band_bits, unsigned blocks_in_band, unsigned* doubts) {
  const unsigned own = blockIdx.x % blocks_in_band * (default_threads / team) + threadIdx.x / team;
  const int query = static_cast<int>(own >> band_bits);
  const int column =
      static_cast<int>((blockIdx.x / blocks_in_band << band_bits) + own % (1U << band_bits));
  const bool in_table = query < direction.queries.row_count && column < direction.columns();
  const Index i = in_table ? Index{column} * direction.queries.row_count + query : 0;
  const Key key = direction.table.keys[i];
  const float runner_up = float_score(direction.table.runners_up[i]);
  // Not so for padding, nor against an empty set.
  const bool active = in_table && float_score(rank_in(key)) < infinity;
  const int row = row_in(key);
  const double score = exact_score<T, dot>(direction, query, row, active);
  if (!active || threadIdx.x % team != 0) return;
  direction.table.keys[i] = final_key(direction, score, row);

  const bool by_differences = direction.queries.dimension <= small_dimension;
  if (by_differences ? !dot && runner_up <= tiny : runner_up <= score + tiny) {
    doubts[1 + atomicAdd(doubts, 1U)] = static_cast<unsigned>(i);
  }
}

// Warps take turns at the segments of the doubtful entries' sets, so a huge set keeps all busy.
template <class T, bool dot>
__global__ void __launch_bounds__(default_threads, resident_blocks)
    search_again(Direction direction, const unsigned* doubts, int segments) {
  const Index warps = Index{gridDim.x} * blockDim.x / warp_size;
  for (Index turn = thread_number() / warp_size; turn < Index{doubts[0]} * segments;
       turn += warps) {
    const Index i = doubts[1 + turn % doubts[0]];
    const int query = static_cast<int>(i % direction.queries.row_count);
    const int set = direction.target_set(direction.queries.set_of(query),
                                         static_cast<int>(i / direction.queries.row_count));
    const int start = direction.targets.start(set);
    const int first = start + static_cast<int>(turn / doubts[0]) * segment;
    const int end = min(first + segment, start + direction.targets.size(set));
    if (first >= end) continue;
    Key best = ~Key{0};
    for (int rows = first; rows < end; rows += warp_size / team) {
      const int row = rows + lane_number() / team;
      const double score = exact_score<T, dot>(direction, query, row, row < end);
      if (row < end) best = min(best, final_key(direction, score, row));
    }
    best = least_of_lanes(best);
    if (lane_number() == 0) atomicMin(direction.table.keys + i, best);
  }
}

template <class T, bool dot>
void rescore_as(Stream& stream, const Direction& direction) {
  const Index rows = direction.queries.row_count;
  const Buffer<unsigned> doubts = stream.allocate<unsigned>(1 + rows * direction.columns());
  stream.fill(doubts.get(), 0, sizeof(unsigned));
  const int band = std::bit_floor(std::clamp<unsigned>(direction.columns(), 1, 8));
  const Index blocks_in_band = divide_up(rows * band * team, default_threads);
  launch(stream, check_winners<T, dot>, {blocks_in_band * divide_up(direction.columns(), band)},
         direction, std::countr_zero<unsigned>(band), static_cast<unsigned>(blocks_in_band),
         doubts.get());
  launch(stream, search_again<T, dot>,
         {resident_blocks * stream.gpu->properties.multiProcessorCount}, direction, doubts.get(),
         static_cast<int>(divide_up(direction.targets.largest_set, segment)));
}

template <class T>
void rescore_as(Stream& stream, const Direction& direction) {
  direction.measure == Measure::dot ? rescore_as<T, true>(stream, direction)
                                    : rescore_as<T, false>(stream, direction);
}

}  // namespace

void rescore(Stream& stream, const Direction& direction) {
  const Element element = direction.queries.element;
  if (element == Element::float16) rescore_as<Float16>(stream, direction);
  if (element == Element::bfloat16) rescore_as<BFloat16>(stream, direction);
  if (element == Element::float32) rescore_as<float>(stream, direction);
  if (element == Element::float64) rescore_as<double>(stream, direction);
}

}  // namespace relspace::cuda
