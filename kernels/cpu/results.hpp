// From a sweep's keys to the values, indices and folds that a caller sees.
#pragma once

#include "kernels/cpu/layout.hpp"

namespace relspace::cpu {

// The rows of one set.
struct SetRows {
  const FeatureSets& sets;
  Index first;
  Index count;
  const float* norms = nullptr;  // Squared distances from the encoding's centre, if it has one.
};

// What the keys say, taken at their word. Keys of lanes come with the terms that integers lack.
void decode_keys(const Encoding& encoding, Measure measure, const std::int32_t* keys,
                 const std::int32_t* terms, Index count, float* values);

// As refine() takes it, between two rows of at most `differences_up_to` floats.
double squared_distance(const FeatureSets& a, Index a_row, const FeatureSets& b, Index b_row);

// Replaces each query's value and index where its key cannot be trusted. Needs tracked minima.
// Calls `checkpoint`, if there is one, between blocks of queries.
void refine(const Encoding& encoding, Measure measure, const SetRows& queries,
            const SetRows& target, const MinimaView& minima, float* values,
            const std::function<void()>& checkpoint);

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

}  // namespace relspace::cpu
