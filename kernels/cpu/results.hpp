// From keys and scores to the values, indices and folds that a caller sees.
#pragma once

#include "kernels/cpu/ranking.hpp"
#include "kernels/nearest.hpp"

namespace relspace::cpu {

// Consecutive sets, numbered within a task's range, and their rows, numbered as they are packed.
// Where nothing is folded, it may have only some of those rows.
struct Run {
  Span sets;
  Span rows;

  static Run of(const SetRange& range, Span sets) {
    const SetRange some{range.packed, range.first + sets.first, sets.count};
    return {sets, {some.first_row(), some.row_count()}};
  }
};

// Of rows like those of `sets`. Keys of lanes come with the terms that integers lack.
void decode_keys(const FeatureSets& sets, Measure measure, const std::int32_t* keys,
                 const std::int32_t* terms, Index count, float* values);

// Where one set's results against one target go.
struct Place {
  const NearestOutput& output;
  Index set;
  Index first_row;
  Index column;
};

void write_results(const Place& place, std::span<const float> values, const std::int32_t* indices,
                   Element element);
// For `count` queries against an empty target, or for none against any.
void write_nothing_found(const Place& place, Index count, Measure measure);

// `rankings` has the query rows for each target set in turn.
void write_rankings(const NearestTask& task, bool backward, const Run& queries, Span targets,
                    const Ranking& rankings);

}  // namespace relspace::cpu
