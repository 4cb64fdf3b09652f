// From a table to the values, indices and folds that were asked for.
#include "kernels/cuda/ranks.cuh"
#include "kernels/cuda/staging.hpp"

namespace relspace::cuda {
namespace {

__device__ __forceinline__ float nothing_found(const Direction& direction) {
  return direction.measure == Measure::dot ? -infinity : infinity;
}

__device__ __forceinline__ float value_in(const Direction& direction, Index entry) {
  const Table& table = direction.table;
  const Rank rank = table.keys != nullptr ? rank_in(table.keys[entry]) : table.ranks[entry];
  const bool dot = direction.measure == Measure::dot;
  if (direction.queries.element != Element::uint8) {
    return dot ? 0 - float_score(rank) : float_score(rank);
  }
  const int score = int_score(rank);
  if (direction.measure != Measure::distance) return static_cast<float>(dot ? -score : score);
  // Where float holds the integer, its root is the rounded root in double, and quicker.
  return score <= 1 << 24 ? __fsqrt_rn(static_cast<float>(score))
                          : static_cast<float>(sqrt(static_cast<double>(score)));
}

void write_matches(Stream& stream, const Direction& direction, MatrixView<float> values,
                   MatrixView<std::int32_t> indices) {
  // The table lies in columns and the views may lie in rows. A warp takes a few of both.
  const int width = std::min(8, direction.columns());
  const Index band = Index{direction.queries.row_count} * width;
  for_each(stream, divide_up(direction.columns(), width) * band, [=] __device__(Index i) {
    const int query = static_cast<int>(i % band / width);
    const int column = static_cast<int>(i / band * width + i % width);
    if (column >= direction.columns() || direction.queries.is_padding(query)) return;
    const int set = direction.target_set(direction.queries.set_of(query), column);
    const bool found = direction.targets.size(set) > 0;
    const Index entry = direction.table.entry(query, set);
    const Index row = direction.queries.given_row(query);
    if (values.data != nullptr) {
      at(values, row, column) = found ? value_in(direction, entry) : nothing_found(direction);
    }
    if (indices.data != nullptr) {
      at(indices, row, column) =
          found ? row_in(direction.table.keys[entry]) - direction.targets.start(set) : -1;
    }
  });
}

// Values of uint8 rows are distances, below 2^16 and multiples of 2^-23, or integers up to 2^31.
// Cut in two at 1 or at 2^16, up to 2^30 of them add exactly in doubles, and so in any order.
struct Total {
  double high = 0;
  double low = 0;
  float largest = -infinity;
};

__device__ __forceinline__ float fold_of(const Direction& direction, Fold fold, Index first_entry,
                                         int count, int team) {
  const float unit = direction.measure == Measure::distance ? 1 : 0x1p16F;
  Total total;
#pragma unroll 4
  for (int i = lane_number() & (team - 1); i < count; i += team) {
    const float value = value_in(direction, first_entry + i);
    const float high = truncf(value * (1 / unit)) * unit;
    total.high += high;
    total.low += value - high;
    total.largest = fmaxf(total.largest, value);
  }
  total = combine_lanes(
      total,
      [](Total x, Total y) {
        return Total{x.high + y.high, x.low + y.low, fmaxf(x.largest, y.largest)};
      },
      team);
  if (fold == Fold::max) return total.largest;
  return static_cast<float>((total.high + total.low) / (fold == Fold::mean ? count : 1));
}

// Of the query sets whose size is in [fewest, most].
void fold_in_teams(Stream& stream, const Direction& direction, Fold fold, MatrixView<float> folded,
                   int team, int fewest, int most) {
  if (direction.queries.largest_set < fewest) return;
  for_each_team(stream, folded.rows * folded.columns, team, [=] __device__(Index i, bool active) {
    const int query_set = static_cast<int>(i % folded.rows);
    const int column = static_cast<int>(i / folded.rows);
    const int set = direction.target_set(query_set, column);
    const int count = direction.queries.size(query_set);
    const bool own = active && count >= fewest && count <= most;
    const bool found = own && count > 0 && direction.targets.size(set) > 0;
    const Index first_entry = direction.table.entry(direction.queries.start(query_set), set);
    const float result = fold_of(direction, fold, first_entry, found ? count : 0, team);
    if (own && (lane_number() & (team - 1)) == 0) {
      at(folded, query_set, column) = found ? result : nothing_found(direction);
    }
  });
}

// A sum of floats depends on its team, so a set's size alone chooses that.
void write_folds(Stream& stream, const Direction& direction, Fold fold, MatrixView<float> folded) {
  constexpr int small_set = 64;
  fold_in_teams(stream, direction, fold, folded, 2, 0, small_set);
  fold_in_teams(stream, direction, fold, folded, warp_size, small_set + 1,
                std::numeric_limits<int>::max());
}

}  // namespace

void report(Stream& stream, const Direction& direction, const NearestOutput& output) {
  const Output values(stream, output.values);
  const Output indices(stream, output.indices);
  const Output folded(stream, output.folded);
  if (output.values.data != nullptr || output.indices.data != nullptr) {
    write_matches(stream, direction, values.view, indices.view);
  }
  if (output.folded.data != nullptr) write_folds(stream, direction, output.fold, folded.view);
  values.deliver();
  indices.deliver();
  folded.deliver();
}

}  // namespace relspace::cuda
