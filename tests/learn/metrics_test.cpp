#include "host/learn/metrics.hpp"

#include <gtest/gtest.h>

#include "base/random.hpp"

namespace relspace {
namespace {

TEST(Metrics, RocAreaIsTheShareOfPairsInOrder) {
  for (int seed = 0; seed < 50; ++seed) {
    Random random(seed);
    std::vector<float> positives(1 + random.below(20));
    std::vector<float> negatives(1 + random.below(20));
    for (float& score : positives) score = 2 + random.below(6);
    for (float& score : negatives) score = random.below(6);
    double in_order = 0;
    for (const float p : positives) {
      for (const float n : negatives) in_order += p == n ? 0.5 : static_cast<double>(p > n);
    }
    EXPECT_NEAR(roc_area(roc_curve(positives, negatives)),
                in_order / positives.size() / negatives.size(), 1e-12);
  }
}

TEST(Metrics, EqualErrorAccuracy) {
  const auto accuracy = [](const std::vector<float>& p, const std::vector<float>& n) {
    return equal_error_accuracy(roc_curve(p, n));
  };
  EXPECT_DOUBLE_EQ(accuracy({3, 4}, {1, 2}), 1);
  EXPECT_DOUBLE_EQ(accuracy({1, 2}, {3, 4}), 0);
  EXPECT_DOUBLE_EQ(accuracy({1, 1}, {1, 1, 1}), 0.5);
  EXPECT_DOUBLE_EQ(accuracy({9, 8, 7, 1}, {8.5, 3, 2, 0}), 0.75);  // One error of each kind.
}

TEST(Metrics, WilsonIntervalMatchesAPublishedCase) {
  // Newcombe, Statistics in Medicine 17 (1998), table II: 81 of 263, and 0 of 20.
  EXPECT_NEAR(wilson_interval(81.0 / 263, 263).first, 0.2553, 1e-4);
  EXPECT_NEAR(wilson_interval(81.0 / 263, 263).second, 0.3662, 1e-4);
  EXPECT_EQ(wilson_interval(0, 20).first, 0);
  EXPECT_NEAR(wilson_interval(0, 20).second, 0.1611, 1e-4);
}

TEST(Metrics, TrialsAreGroupsAndTheSmallClassDecides) {
  const std::vector labels{0, 0, 0, 0, 1, 1, 1, 1};
  EXPECT_DOUBLE_EQ(effective_trials(labels, std::vector{0, 0, 1, 1, 2, 2, 3, 3}), 4);
  // The variance of the mean of two recalls is p (1 - p) (1 / 4 + 1 / 1) / 2^2.
  EXPECT_DOUBLE_EQ(effective_trials(labels, std::vector{0, 1, 2, 3, 4, 4, 4, 4}), 3.2);
}

TEST(Metrics, MeanRecallWeighsTestedClassesEqually) {
  Matrix<Index> confusion(3, 3);
  confusion.values = {90, 10, 0, 1, 1, 0, 0, 0, 0};
  EXPECT_DOUBLE_EQ(mean_recall(confusion), 0.7);
}

TEST(Metrics, CalibrationErrorDoesNotCancelAcrossBins) {
  const std::vector<Claim> claims{{1, true}, {1, false}, {0.25, true}, {0.25, false}};
  EXPECT_DOUBLE_EQ(calibration_error(claims), (0.5 + 0.25) / 2);
}

}  // namespace
}  // namespace relspace
