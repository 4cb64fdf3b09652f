#include <numeric>

#include "kernels/reference/backend.hpp"

namespace relspace::reference {
namespace {

// Solves the system whose right side is the last column, by Gauss-Jordan elimination.
std::vector<double> solved(Matrix<double> system) {
  const Index k = system.rows;
  for (Index a = 0; a < k; ++a) {
    for (Index row = 0; row < k; ++row) {
      const double factor = row == a ? 0 : system(row, a) / system(a, a);
      for (Index b = 0; b <= k; ++b) system(row, b) -= factor * system(a, b);
    }
  }
  std::vector<double> x(k);
  for (Index a = 0; a < k; ++a) x[a] = system(a, k) / system(a, a);
  return x;
}

Judgement judge(MatrixView<const float> space, const FisherProblem& problem,
                std::span<const double> d, double ridge) {
  const Index k = space.columns;
  const Index n = std::ssize(d);
  const auto z = [&](Index j, Index a) { return space(problem.examples[j], a); };
  const auto side = [&](Index j) { return problem.positive[j] ? 1 : 0; };
  std::vector<double> totals(2);
  for (Index j = 0; j < n; ++j) totals[side(j)] += d[j];
  Matrix<double> means(2, k);
  for (Index j = 0; j < n; ++j) {
    for (Index a = 0; a < k; ++a) means(side(j), a) += d[j] / totals[side(j)] * z(j, a);
  }
  Matrix<double> system(k, k + 1);
  double trace = 0;
  for (Index a = 0; a < k; ++a) {
    for (Index j = 0; j < n; ++j) {
      const int t = side(j);
      for (Index b = 0; b < k; ++b) {
        system(a, b) += d[j] / totals[t] * (z(j, a) - means(t, a)) * (z(j, b) - means(t, b));
      }
    }
    system(a, k) = means(1, a) - means(0, a);
    trace += system(a, a);
  }
  for (Index a = 0; a < k; ++a) system(a, a) += ridge * trace / k + fisher_least_load;
  const std::vector<double> w = solved(system);
  const double low = std::inner_product(w.begin(), w.end(), &means(0, 0), 0.0);
  const double high = std::inner_product(w.begin(), w.end(), &means(1, 0), 0.0);
  const double c = high - low > fisher_least_gap ? 2 / (high - low) : 0;

  Judgement found{{{}, static_cast<float>(-c * (low + high) / 2)}};
  for (const double value : w) found.discriminant.direction.push_back(c * value);
  for (Index j = 0; j < n; ++j) {
    double response = found.discriminant.bias;
    for (Index a = 0; a < k; ++a) response += c * w[a] * z(j, a);
    if ((response > 0) != problem.positive[j]) found.misjudged.push_back(j);
  }
  return found;
}

class Discriminants : public FisherDiscriminants {
 public:
  Discriminants(MatrixView<const float> points, Index examples,
                std::span<const FisherProblem> problems, double ridge)
      : points_(points), examples_(examples), problems_(problems), ridge_(ridge) {
    for (const FisherProblem& problem : problems) weights_.emplace_back(problem.examples.size());
  }

  std::vector<std::vector<double>> fit(std::span<const Reweighting> changes) override {
    std::vector<std::vector<double>> errors(problems_.size());
    for (size_t p = 0; p < problems_.size(); ++p) {
      changes[p].apply(weights_[p]);
      for (size_t s = 0; s < problems_[p].spaces.size(); ++s) {
        double& error = errors[p].emplace_back();
        for (const Index j : judgement(p, s).misjudged) error += weights_[p][j];
      }
    }
    return errors;
  }

  std::vector<Judgement> judgements(std::span<const Index> spaces) const override {
    std::vector<Judgement> all(spaces.size());
    for (size_t p = 0; p < all.size(); ++p) all[p] = judgement(p, spaces[p]);
    return all;
  }

 private:
  Judgement judgement(Index p, Index s) const {
    return judge(points_.row_range(problems_[p].spaces[s] * examples_, examples_), problems_[p],
                 weights_[p], ridge_);
  }

  MatrixView<const float> points_;
  Index examples_;
  std::span<const FisherProblem> problems_;
  double ridge_;
  std::vector<std::vector<double>> weights_;
};

class Fisher : public FisherKernels {
  std::unique_ptr<FisherDiscriminants> start(MatrixView<const float> points, Index examples,
                                             std::span<const FisherProblem> problems,
                                             double ridge) const override {
    return std::make_unique<Discriminants>(points, examples, problems, ridge);
  }
};

}  // namespace

std::unique_ptr<FisherKernels> make_fisher() { return std::make_unique<Fisher>(); }

}  // namespace relspace::reference
