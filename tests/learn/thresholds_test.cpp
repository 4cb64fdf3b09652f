#include <relspace/thresholds.hpp>

#include <gtest/gtest.h>

#include <algorithm>
#include <set>

#include "base/random.hpp"

namespace relspace {
namespace {

std::vector<float> scores_with_ties(Random& random) {
  std::vector<float> scores(1 + random.below(40));
  for (float& score : scores) score = random.below(30) / 29.0F;
  return scores;
}

double count_from(const std::vector<float>& scores, double threshold) {
  return std::ranges::count_if(scores, [&](float score) { return score >= threshold; });
}

TEST(Thresholds, TheErrorCurveHasEveryChoiceWithItsRates) {
  for (int seed = 0; seed < 50; ++seed) {
    Random random(seed);
    const std::vector<float> positives = scores_with_ties(random);
    const std::vector<float> negatives = scores_with_ties(random);
    std::set<float> distinct(positives.begin(), positives.end());
    distinct.insert(negatives.begin(), negatives.end());
    std::set<std::pair<double, double>> choices;
    for (const auto& [threshold, misses, false_alarms] : error_curve(positives, negatives)) {
      EXPECT_NEAR(misses, 1 - count_from(positives, threshold) / positives.size(), 1e-12);
      EXPECT_NEAR(false_alarms, count_from(negatives, threshold) / negatives.size(), 1e-12);
      EXPECT_NEAR(100 * threshold, std::round(100 * threshold), 1e-9);  // The gaps are wider.
      choices.emplace(misses, false_alarms);
    }
    EXPECT_EQ(choices.size(), distinct.size() + 1);
  }
}

TEST(Thresholds, OperatingPointsAreThoseThatNoOtherBeats) {
  const std::vector<float> positives{2.5, 4.5, 5.5};
  const std::vector<float> negatives{0.5, 1.5, 3.5};
  const std::vector<ErrorRates> points = operating_points(error_curve(positives, negatives));
  ASSERT_EQ(points.size(), 2);
  EXPECT_EQ(points[0].threshold, 2);
  EXPECT_EQ(points[1].threshold, 4);
  EXPECT_TRUE(operating_points(error_curve(positives, {})).empty());
}

TEST(Thresholds, OperatingPointsOfALongCurveKeepRoundRates) {
  std::vector<float> positives(100);
  std::vector<float> negatives(100);
  std::iota(positives.begin(), positives.end(), 50.5F);
  std::iota(negatives.begin(), negatives.end(), 0);
  std::vector<long> misses;
  for (const ErrorRates& at : operating_points(error_curve(positives, negatives))) {
    EXPECT_NEAR(at.miss_rate + at.false_alarm_rate, 0.49, 1e-12);
    misses.push_back(std::lround(100 * at.miss_rate));
  }
  EXPECT_TRUE(
      std::ranges::includes(misses, std::vector{0, 1, 2, 5, 10, 20, 29, 39, 44, 47, 48, 49}));
  EXPECT_LE(misses.size(), 13);
}

TEST(Thresholds, CoverageCountsTheLabelsThatAreKept) {
  const std::vector<float> right{0.5, 0.75, 0.875};
  const std::vector<float> wrong{0.625};
  const std::vector<Coverage> curve = coverage_curve(right, wrong);
  ASSERT_EQ(curve.size(), 88);
  EXPECT_EQ(curve[50].coverage, 1);
  EXPECT_EQ(curve[50].accuracy, 0.75);
  std::vector<std::array<double, 3>> rows;
  for (const auto& [threshold, coverage, accuracy] : operating_points(curve)) {
    rows.push_back({threshold, coverage, accuracy});
  }
  EXPECT_EQ(rows, (std::vector<std::array<double, 3>>{
                      {0, 1, 0.75}, {0.6, 0.75, 2.0 / 3}, {0.7, 0.5, 1}, {0.8, 0.25, 1}}));
}

}  // namespace
}  // namespace relspace
