// What each threshold on a score costs and gains.
#pragma once

#include <relspace/arrays.hpp>
#include <relspace/error.hpp>

namespace relspace {

// The errors that are made if items are flagged when their score is `threshold` or more.
struct ErrorRates {
  double threshold = 0;
  double miss_rate = 0;         // The share of the positives that are not flagged.
  double false_alarm_rate = 0;  // The share of the negatives that are.
};

// From flagging everything to flagging nothing, with a threshold in each gap between the scores: a
// number of as few decimals as can be. Empty unless there are both positives and negatives.
RELSPACE_API std::vector<ErrorRates> error_curve(std::span<const float> positives,
                                                 std::span<const float> negatives);

// The points of such a curve that no other beats. Of more than 12, those that are best with either
// rate within 0, 1%, 2%, 5%, 10% or 20%, and the one with the least sum of the two.
RELSPACE_API std::vector<ErrorRates> operating_points(std::span<const ErrorRates> curve);

// What is left if labels are rejected when their probability is below `threshold`.
struct Coverage {
  double threshold = 0;
  double coverage = 0;  // The share of the items that keep their label.
  double accuracy = 0;  // The share of those that are right.
};

// For the thresholds 0, 0.01, ..., 0.99, 0.995 and 0.999, as far as any label is kept. The
// arguments are the probabilities of the labels that were right, and of those that were wrong.
RELSPACE_API std::vector<Coverage> coverage_curve(std::span<const float> right,
                                                  std::span<const float> wrong);

// The points of such a curve at round thresholds, but for those that reject no more than the last.
RELSPACE_API std::vector<Coverage> operating_points(std::span<const Coverage> curve);

}  // namespace relspace
