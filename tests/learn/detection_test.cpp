// The parts of learn/ that detectors use.
#include <gmock/gmock.h>

#include <set>

#include "host/learn/conformal.hpp"
#include "host/learn/coreset.hpp"
#include "host/learn/metrics.hpp"
#include "host/learn/roc_counts.hpp"

namespace relspace {
namespace {

// The share of new groups that exceed the threshold. A group's scores are nearly equal.
double false_alarms(int group_count, int group_size, double rate) {
  constexpr int trials = 4000;
  Random random(group_count);
  const auto draw = [&] { return static_cast<float>(std::exp(0.15 * random.normal())); };
  int alarms = 0;
  for (int trial = 0; trial < trials; ++trial) {
    std::vector<float> scores;
    std::vector<int> groups;
    for (int group = 0; group < group_count; ++group) {
      const float score = draw();
      for (int i = 0; i < group_size; ++i) {
        scores.push_back(score + 1e-5F * i);
        groups.push_back(group);
      }
    }
    alarms += draw() > conformal_threshold(scores, groups, rate) ? 1 : 0;
  }
  return 1.0 * alarms / trials;
}

TEST(Conformal, NewScoresExceedTheThresholdAtTheRateAsked) {
  EXPECT_NEAR(false_alarms(19, 1, 0.05), 0.05, 0.012);
  EXPECT_NEAR(false_alarms(19, 1, 0.2), 0.2, 0.02);
  EXPECT_NEAR(false_alarms(9, 4, 0.1), 0.1, 0.015);  // By image, it would be 0.13 or more.
}

TEST(Conformal, FewGroupsGetAThresholdAboveTheirLargestScore) {
  EXPECT_DOUBLE_EQ(least_supported_rate(std::vector{0, 0, 7, 3}), 0.25);
  EXPECT_LT(false_alarms(4, 1, 0.05), 0.09);  // The largest score would give 0.2.
  EXPECT_LT(false_alarms(16, 1, 0.01), 0.025);
}

TEST(Coreset, KeepsRarePointsAndDropsRepeats) {
  constexpr Index rare = 20;
  Random random(0);
  std::vector<float> values(5000);
  for (float& value : values) value = random.below(30);
  for (Index i = 0; i < rare; ++i) values[250 * i] = 1000 * (i + 1);
  const auto points = FeatureSets::of<float>(values, 1, std::vector<Index>{0, 5000});
  const std::vector<Index> kept = coreset(points, 96, Random(1), Job({.device = "cpu"}));
  std::set<float> seen;
  for (const Index row : kept) seen.insert(values[row]);
  EXPECT_EQ(seen, std::set(values.begin(), values.end()));
  EXPECT_LT(kept.size(), 96);
  EXPECT_EQ(std::set(kept.begin(), kept.end()).size(), kept.size());
}

TEST(RocCounts, AgreesWithSortingAllTheScores) {
  for (int seed = 0; seed < 10; ++seed) {
    Random random(seed);
    Matrix<std::uint8_t> mask(5, 7);  // Each of its cells covers 2 x 3 scores.
    for (std::uint8_t& value : mask.values) value = random.below(2);
    Matrix<float> scores(10, 21);
    std::array<std::vector<float>, 2> by_kind;
    for (Index y = 0; y < scores.rows; ++y) {
      for (Index x = 0; x < scores.columns; ++x) {
        scores(y, x) = 0.25F * (random.below(12) + 2 * mask(y / 2, x / 3));
        by_kind[mask(y / 2, x / 3)].push_back(scores(y, x));
      }
    }
    RocCounts counts;
    EXPECT_FALSE(counts.roc_area());
    counts.add(scores, mask);
    EXPECT_NEAR(*counts.roc_area(), roc_area(roc_curve(by_kind[1], by_kind[0])), 1e-12);
  }
}

}  // namespace
}  // namespace relspace
