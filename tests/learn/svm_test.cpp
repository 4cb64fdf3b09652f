#include "host/learn/svm.hpp"

#include <gmock/gmock.h>

#include "base/random.hpp"

namespace relspace {
namespace {

using testing::FloatNear;
using testing::Pointwise;

Matrix<float> linear_kernel(const std::vector<float>& a, const std::vector<float>& b) {
  Matrix<float> kernel(std::ssize(a), std::ssize(b));
  for (Index i = 0; i < kernel.rows; ++i) {
    for (Index j = 0; j < kernel.columns; ++j) kernel(i, j) = a[i] * b[j];
  }
  return kernel;
}

SvmFit fit_line(const std::vector<float>& x, const std::vector<int>& labels,
                const std::vector<int>& fold_of, bool balanced) {
  std::vector<Split> folds(std::ranges::max(fold_of) + 1);
  for (Index fold = 0; fold < std::ssize(folds); ++fold) {
    for (Index i = 0; i < std::ssize(x); ++i)
      (fold_of[i] == fold ? folds[fold].test : folds[fold].training).push_back(i);
  }
  return fit_svms(linear_kernel(x, x), labels, folds, {.balanced = balanced}, Job());
}

Matrix<float> scores(const SvmFit& fit, const Matrix<float>& kernel) {
  const Job job;
  return fit.svms.scores(upload(job.backend(), kernel));
}

// The widest margin between 1 and 3 gives the score x - 2, whichever class comes first.
TEST(Svm, FindsTheWidestMargin) {
  const std::vector<float> x{0, 1, 3, 5};
  const SvmFit fit = fit_line(x, {0, 0, 1, 1}, {0, 1, 0, 1}, false);
  EXPECT_THAT(scores(fit, linear_kernel({0, 2.5}, x)).values,
              Pointwise(FloatNear(0.01), std::vector<float>{2, -2, -0.5, 0.5}));
  EXPECT_EQ(fit.svms.weights(1, 0), 0);
}

// Without fold 0 the score is (x - 3) / 2; without fold 1 it is (x - 1.5) / 1.5.
TEST(Svm, ScoresEachFoldWithoutIt) {
  const SvmFit fit = fit_line({0, 1, 3, 5}, {0, 0, 1, 1}, {0, 1, 0, 1}, false);
  const std::vector<float> expected{-1.5, -1 / 3.0, 0, 7 / 3.0};
  for (Index i = 0; i < 4; ++i) EXPECT_NEAR(fit.held_out(i, 1), expected[i], 0.01);
}

TEST(Svm, HoldsNothingOutThatWouldEmptyAClass) {
  const std::vector labels{0, 0, 1};
  const SvmFit fit = fit_svms(linear_kernel({0, 1, 3}, {0, 1, 3}), labels,
                              cross_validation(labels, std::vector{0, 1, 2}, 3, Random(0)),
                              {.balanced = false}, Job());
  EXPECT_FALSE(std::isnan(fit.held_out(0, 0)));
  EXPECT_TRUE(std::isnan(fit.held_out(2, 0)));
  EXPECT_NEAR(scores(fit, linear_kernel({2}, {0, 1, 3}))(0, 1), 0, 0.01);
}

// Two normal classes are best divided midway between their means, whatever their sizes.
TEST(Svm, BalancingGivesASmallClassItsHalf) {
  Random random(1);
  std::vector<float> x;
  std::vector<int> labels;
  std::vector<int> folds;
  for (int i = 0; i < 200; ++i) {
    labels.push_back(i < 20 ? 1 : 0);
    x.push_back(labels.back() + random.normal());
    folds.push_back(i % 4);
  }
  const auto score_at = [&](float place, bool balanced) {
    return scores(fit_line(x, labels, folds, balanced), linear_kernel({place}, x))(0, 1);
  };
  EXPECT_LT(score_at(1, false), 0);
  EXPECT_GT(score_at(1, true), 0);
  EXPECT_LT(score_at(0, true), 0);
}

}  // namespace
}  // namespace relspace
