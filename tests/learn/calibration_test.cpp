#include "host/learn/calibration.hpp"

#include <gtest/gtest.h>

#include "base/random.hpp"

namespace relspace {
namespace {

// The largest of s x_c plus Gumbel noise falls on class c with the softmax's probability.
std::pair<Matrix<float>, std::vector<int>> drawn(Index count, double sharpness, double spread) {
  Random random(1);
  Matrix<float> scores(count, 4);
  std::vector<int> labels;
  for (Index i = 0; i < scores.rows; ++i) {
    std::vector<float> noisy;
    for (float& score : scores.row(i)) {
      score = random.normal() * spread;
      noisy.push_back(sharpness * score - std::log(random.exponential()));
    }
    labels.push_back(winner(noisy));
  }
  return {scores, labels};
}

std::vector<int> runs_of(int length, int count) {
  std::vector<int> groups(count);
  for (int i = 0; i < count; ++i) groups[i] = i / length;
  return groups;
}

constexpr std::array<float, 4> clear_winner{1e6, 0, 0, 0};

TEST(Calibration, RecoversTheSharpnessThatMadeTheLabels) {
  for (const double sharpness : {0.03, 3.0, 3000.0}) {
    const auto [scores, labels] = drawn(3000, sharpness, 1.5 / sharpness);
    const Calibration calibration = fit_calibration(scores, labels, runs_of(1, 3000));
    EXPECT_TRUE(calibration.fitted);
    EXPECT_NEAR(calibration.sharpness / sharpness, 1, 0.06);
    EXPECT_GT(calibration.probabilities(clear_winner)[0], 0.999);
  }
}

TEST(Calibration, LabelsThatAreLuckGiveNearlyEvenOdds) {
  const auto [scores, labels] = drawn(200, 0, 1);
  EXPECT_LT(fit_calibration(scores, labels, runs_of(1, 200)).probabilities(clear_winner)[0], 0.4);
}

TEST(Calibration, CopiesInAGroupAreNoMoreEvidence) {
  Matrix<float> scores(40, 2);
  const std::vector<int> labels = runs_of(20, 40);
  for (Index i = 0; i < scores.rows; ++i) scores(i, labels[i]) = 0.01F;
  const auto surest = [&](int group_size) {
    return fit_calibration(scores, labels, runs_of(group_size, 40))
        .probability(std::span(clear_winner).first(2), 0);
  };
  EXPECT_GT(surest(1), 0.95);
  EXPECT_LT(surest(10), 0.8);
  EXPECT_GT(surest(10), 0.6);
}

TEST(Calibration, FewFaultlessExamplesDoNotGiveCertainty) {
  Matrix<float> scores(4, 2);
  scores.values = {1, 0, 1, 0, 0, 1, 0, 1};
  const Calibration calibration = fit_sharpness(scores, std::vector{0, 0, 1, 1});
  EXPECT_NEAR(calibration.probabilities(scores.row(0))[0], 5.0 / 6, 1e-3);  // Rule of succession.
}

TEST(Calibration, NeedsTwoClasses) {
  EXPECT_FALSE(fit_sharpness(Matrix<float>(0, 3), {}).fitted);
  EXPECT_FALSE(fit_sharpness(Matrix<float>(2, 3), std::vector{1, 1}).fitted);
}

}  // namespace
}  // namespace relspace
