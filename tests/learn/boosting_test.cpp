// The discriminants and AdaBoost, against the formulas written out plainly in double.
#include <gmock/gmock.h>

#include "base/random.hpp"
#include "host/learn/adaboost.hpp"
#include "host/runtime/job.hpp"

namespace relspace {
namespace {

using testing::ElementsAre;
using testing::FloatNear;

struct Problem {
  std::vector<Matrix<float>> spaces;
  std::vector<bool> positive;

  Index size() const { return std::ssize(positive); }
  FisherProblem whole() const {
    return {first_indices(std::ssize(spaces)), first_indices(size()), positive};
  }
  Matrix<float> stacked() const {
    Matrix<float> all(std::ssize(spaces) * size(), spaces[0].columns);
    for (Index s = 0; s < std::ssize(spaces); ++s)
      std::ranges::copy(spaces[s].values, &all(s * size(), 0));
    return all;
  }
};

// The discriminants of one problem.
class Fitted {
 public:
  explicit Fitted(const Problem& problem)
      : problems_{problem.whole()},
        points_(upload(job_.backend(), problem.stacked())),
        fisher_(job_.backend().fisher->start(points_, problem.size(), problems_, 1e-3)) {}

  // Returns each space's error.
  std::vector<double> fit(const std::vector<double>& added, double keep) {
    Reweighting change{.keep = keep};
    for (Index j = 0; j < std::ssize(added); ++j) {
      change.additions.push_back({j, added[j]});
    }
    return fisher_->fit({&change, 1})[0];
  }
  Judgement judgement(Index space) const { return fisher_->judgements({&space, 1})[0]; }

 private:
  Job job_;
  std::vector<FisherProblem> problems_;
  DeviceMatrix<const float> points_;
  std::unique_ptr<FisherDiscriminants> fisher_;
};

std::vector<WeakLearner> boosted(const Problem& problem, const BoostOptions& options) {
  const Job job;
  return boost(upload(job.backend(), problem.stacked()), problem.size(),
               std::vector{problem.whole()}, options)[0];
}

double respond(const Discriminant& line, std::span<const float> point) {
  return std::inner_product(point.begin(), point.end(), line.direction.begin(), double{line.bias});
}

// Overlapping clouds; every third example is positive.
Problem clouds(std::uint64_t seed, Index space_count, Index n, Index k) {
  Random random(seed);
  Problem problem;
  for (Index j = 0; j < n; ++j) problem.positive.push_back(j % 3 == 0);
  for (Index s = 0; s < space_count; ++s) {
    Matrix<float>& z = problem.spaces.emplace_back(n, k);
    for (Index j = 0; j < n; ++j) {
      for (Index a = 0; a < k; ++a) {
        z(j, a) = (random.normal() + (problem.positive[j] ? 0.5 : 0)) / (1 + a);
      }
    }
  }
  return problem;
}

// The responses of the examples. The scatter is summed about the means; Gauss-Jordan solves.
std::vector<double> plain_responses(const Matrix<float>& z, const std::vector<bool>& positive,
                                    const std::vector<double>& d, double ridge) {
  const Index k = z.columns;
  Matrix<double> means(2, k);
  double totals[2] = {};
  for (Index j = 0; j < z.rows; ++j) totals[positive[j] ? 1 : 0] += d[j];
  for (Index j = 0; j < z.rows; ++j) {
    const int t = positive[j] ? 1 : 0;
    for (Index a = 0; a < k; ++a) means(t, a) += d[j] / totals[t] * z(j, a);
  }
  Matrix<double> system(k, k + 1);
  for (Index j = 0; j < z.rows; ++j) {
    const int t = positive[j] ? 1 : 0;
    for (Index a = 0; a < k; ++a) {
      for (Index b = 0; b < k; ++b) {
        system(a, b) += d[j] / totals[t] * (z(j, a) - means(t, a)) * (z(j, b) - means(t, b));
      }
    }
  }
  double trace = 0;
  for (Index a = 0; a < k; ++a) trace += system(a, a);
  for (Index a = 0; a < k; ++a) {
    system(a, a) += ridge * trace / k;
    system(a, k) = means(1, a) - means(0, a);
  }
  for (Index a = 0; a < k; ++a) {
    for (Index row = 0; row < k; ++row) {
      const double factor = row == a ? 0 : system(row, a) / system(a, a);
      for (Index b = 0; b <= k; ++b) system(row, b) -= factor * system(a, b);
    }
  }
  const auto along = [&](auto point) {
    double sum = 0;
    for (Index a = 0; a < k; ++a) sum += system(a, k) / system(a, a) * point[a];
    return sum;
  };
  const double low = along(means.row(0));
  const double high = along(means.row(1));
  std::vector<double> responses(z.rows);
  for (Index j = 0; j < z.rows; ++j) responses[j] = 2 * (along(z.row(j)) - low) / (high - low) - 1;
  return responses;
}

double plain_error(const std::vector<double>& responses, const std::vector<bool>& positive,
                   const std::vector<double>& d) {
  double error = 0;
  for (size_t j = 0; j < d.size(); ++j) error += (responses[j] > 0) != positive[j] ? d[j] : 0;
  return error;
}

Matrix<float> column(std::vector<float> values) {
  Matrix<float> z(std::ssize(values), 1);
  z.values = std::move(values);
  return z;
}

TEST(Fisher, PutsTheWeightedMeansAtPlusAndMinusOne) {
  // The means are (3 * 4 + 8) / 4 = 5 and 1, so the response is (z - 3) / 2.
  Fitted fisher({{column({4, 8, 0, 2})}, {true, true, false, false}});
  EXPECT_THAT(fisher.fit({3, 1, 1, 1}, 1), ElementsAre(0));
  EXPECT_THAT(fisher.judgement(0).discriminant.direction, ElementsAre(FloatNear(0.5, 1e-6)));
  EXPECT_NEAR(fisher.judgement(0).discriminant.bias, -1.5, 1e-6);
}

TEST(Fisher, MatchesThePlainFormulaAfterReweighing) {
  for (const auto& [spaces, n, k] : {std::tuple(1, 9, 1), {16, 7, 20}, {17, 50, 5}, {35, 31, 3}}) {
    const Problem problem = clouds(n, spaces, n, k);
    Fitted fisher(problem);
    Random random(k);
    std::vector<double> d(n);
    std::vector<double> errors;
    for (int step = 0; step < 3; ++step) {
      std::vector<double> added(n);
      for (Index j = 0; j < n; ++j) {
        added[j] = step == 0 || random.below(3) == 0 ? random.exponential() : 0;
        d[j] = 0.7 * (d[j] + added[j]);
      }
      errors = fisher.fit(added, 0.7);
    }
    for (Index s = 0; s < spaces; ++s) {
      const auto expected = plain_responses(problem.spaces[s], problem.positive, d, 1e-3);
      const auto [line, misjudged] = fisher.judgement(s);
      for (Index j = 0; j < n; ++j) {
        ASSERT_NEAR(respond(line, problem.spaces[s].row(j)), expected[j], 1e-4);
        ASSERT_EQ(std::ranges::binary_search(misjudged, j),
                  (expected[j] > 0) != problem.positive[j]);
      }
      EXPECT_NEAR(errors[s], plain_error(expected, problem.positive, d), 1e-12);
    }
  }
}

TEST(AdaBoost, ChoosesWhatThePlainAlgorithmChooses) {
  constexpr Index n = 60;
  const Problem problem = clouds(1, 19, n, 3);
  const std::vector<WeakLearner> learners = boosted(problem, {.rounds = 40, .ridge = 1e-3});
  ASSERT_EQ(learners.size(), 40);

  std::vector<double> d(n);
  for (Index j = 0; j < n; ++j) d[j] = problem.positive[j] ? 0.5 / 20 : 0.5 / 40;
  std::vector<double> alphas;
  for (const WeakLearner& learner : learners) {
    std::vector<std::vector<double>> responses;
    std::vector<double> errors;
    for (const Matrix<float>& z : problem.spaces) {
      responses.push_back(plain_responses(z, problem.positive, d, 1e-3));
      errors.push_back(plain_error(responses.back(), problem.positive, d));
    }
    const double error = errors[learner.space];
    ASSERT_NEAR(error, std::ranges::min(errors), 1e-12);
    alphas.push_back(std::log((1 - error) / error) / 2);
    for (Index j = 0; j < n; ++j) {
      const bool wrong = (responses[learner.space][j] > 0) != problem.positive[j];
      d[j] /= 2 * (wrong ? error : 1 - error);
    }
  }
  const double total = std::accumulate(alphas.begin(), alphas.end(), 0.0);
  for (size_t t = 0; t < alphas.size(); ++t)
    EXPECT_NEAR(learners[t].alpha, alphas[t] / total, 1e-6);
}

TEST(AdaBoost, UsesEachFaultlessSpaceOnceAndNoUselessOne) {
  const std::vector spaces{column({1, 1, 1, 1}), column({0, 0, 1, 1}), column({5, 6, 1, 2})};
  const std::vector<WeakLearner> learners =
      boosted({spaces, {true, true, false, false}}, {.ridge = 1e-3});
  ASSERT_EQ(learners.size(), 2);
  EXPECT_EQ(learners[0].space, 1);
  EXPECT_EQ(learners[1].space, 2);
  EXPECT_FLOAT_EQ(learners[0].alpha, 0.5);
}

TEST(AdaBoost, GivesEachProblemInLockStepWhatItGetsAlone) {
  Problem problem = clouds(3, 5, 30, 2);
  // Space 4 has no fault, so a problem with it alone is over after one round.
  for (Index j = 0; j < 30; ++j) problem.spaces[4](j, 0) += problem.positive[j] ? 100 : 0;
  std::vector problems(3, problem.whole());
  problems[0].spaces = {4};
  problems[1].spaces = {0, 2, 3};
  problems[2].spaces = {1, 2};
  problems[2].examples.resize(20);
  problems[2].positive.resize(20);
  const Job job;
  const auto points = upload(job.backend(), problem.stacked());
  const auto together = boost(points, 30, problems, {.rounds = 9});
  EXPECT_EQ(together[0].size(), 1);
  for (size_t p = 0; p < problems.size(); ++p) {
    const auto alone = boost(points, 30, std::span(problems).subspan(p, 1), {.rounds = 9})[0];
    EXPECT_TRUE(
        std::ranges::equal(together[p], alone, {}, &WeakLearner::alpha, &WeakLearner::alpha));
  }
}

TEST(AdaBoost, StaysFiniteOverThousandsOfRounds) {
  const Problem problem = clouds(2, 8, 24, 4);
  const auto learners = boosted(problem, {.rounds = 3000, .ridge = 1e-3});
  for (Index j = 0; j < 24; ++j) {
    float score = 0;
    for (const auto& [space, discriminant, alpha] : learners) {
      const float response = respond(discriminant, problem.spaces[space].row(j));
      ASSERT_TRUE(std::isfinite(response));
      score += alpha * vote(response, Votes::sign);
    }
    EXPECT_EQ(score > 0, problem.positive[j]);
  }
}

}  // namespace
}  // namespace relspace
