#include "host/learn/ridge.hpp"

#include <algorithm>
#include <limits>
#include <set>

#include "host/learn/cholesky.hpp"
#include "host/learn/normal_equations.hpp"
#include "host/learn/splits.hpp"
#include "kernels/operations/arrays.hpp"

namespace relspace {
namespace {

constexpr Index most_folds = 16;  // Each costs a solve, and more add little.
// Added to the diagonal as a share of it, to outweigh the rounding of a kernel held in floats.
constexpr double jitter = 1e-5;
// A class that is never held out is taken to score so many standard deviations above the others.
constexpr double assumed_separation = 2.5;

std::vector<int> without_gaps(std::span<const int> numbers) {
  const std::set<int> present(numbers.begin(), numbers.end());
  const std::vector<int> sorted(present.begin(), present.end());
  std::vector<int> ranks(numbers.begin(), numbers.end());
  for (int& rank : ranks) rank = std::ranges::lower_bound(sorted, rank) - sorted.begin();
  return ranks;
}

// For each class, the values that its examples have.
std::vector<std::set<int>> by_class(std::span<const int> labels, std::span<const int> values) {
  std::vector<std::set<int>> sets(std::ranges::max(labels) + 1);
  for (size_t i = 0; i < labels.size(); ++i) sets[labels[i]].insert(values[i]);
  return sets;
}

// Numbers of examples, in the back end's memory.
using Rows = MatrixView<const Index>;

// The listed rows, or with an empty list all of them.
template <class T>
DeviceMatrix<double> rows_of(const DeviceMatrix<T>& all, Rows rows, double plus = 0) {
  const DeviceMatrix<double> some(*all.backend, rows.data ? rows.columns : all.rows, all.columns);
  all.backend->run(Gather<std::remove_const_t<T>, double>{
      .from = all, .to = some, .rows = rows.data, .plus = plus});
  return some;
}

DeviceMatrix<double> product(const Backend& backend, MatrixView<const double> a,
                             MatrixView<const double> b) {
  const DeviceMatrix<double> result(backend, a.rows, b.columns);
  backend.products->multiply(a, b, result);
  return result;
}

Matrix<double> targets_of(const RidgeProblem& problem) {
  const Index classes = std::ssize(problem.class_sizes);
  Matrix<double> targets(problem.size(), classes, -1.0 / classes);
  for (Index i = 0; i < problem.size(); ++i) targets(i, problem.labels[i]) += 1;
  return targets;
}

double relative_size(const RidgeProblem& problem, Index example) {
  const double size = problem.class_sizes[problem.labels[example]];
  return size * std::ssize(problem.class_sizes) / problem.size();
}

// The mean over classes of their examples' mean held-out score for class c.
double offset_of(Index c, const Matrix<float>& held_out, const RidgeProblem& problem) {
  const Index classes = held_out.columns;
  std::vector<double> sums(classes);
  std::vector<double> squares(classes);
  std::vector<Index> counts(classes);
  for (const std::vector<Index>& fold : problem.folds) {
    for (const Index i : fold) {
      sums[problem.labels[i]] += held_out(i, c);
      squares[problem.labels[i]] += held_out(i, c) * held_out(i, c);
      ++counts[problem.labels[i]];
    }
  }
  double mean = 0;
  double square = 0;
  const Index others = classes - std::ranges::count(counts, 0) - (counts[c] > 0 ? 1 : 0);
  for (Index k = 0; k < classes; ++k) {
    if (k == c || counts[k] == 0) continue;
    mean += sums[k] / (counts[k] * others);
    square += squares[k] / (counts[k] * others);
  }
  const double spread = assumed_separation * std::sqrt(std::max(square - mean * mean, 0.0));
  if (counts[c] == 0) return mean + spread / classes;
  const double own = sums[c] / counts[c];
  if (others > 0) return mean + (own - mean) / classes;
  const double deviation = std::sqrt(std::max(squares[c] / counts[c] - own * own, 0.0));
  return own - assumed_separation * deviation * (classes - 1) / classes;
}

// `without(fold)` gives the coefficients that are fitted without the fold.
template <class Refit>
RidgeFit completed(const DeviceMatrix<double>& coefficients, const Kernel& kernel,
                   const RidgeProblem& problem, Refit without) {
  const Backend& backend = *coefficients.backend;
  const Index classes = coefficients.columns;
  // The held-out scores, and below them the sums of the coefficients: one download has both.
  const DeviceMatrix<double> results(backend, problem.size() + 1, classes);
  backend.run(Fill<double>{results, std::numeric_limits<double>::quiet_NaN()});
  for (const std::vector<Index>& fold : problem.folds) {
    const DeviceMatrix<const Index> rows = upload(backend, fold);
    backend.run(Add<double>{product(backend, rows_of(kernel.unseen, rows, 1), without(rows)),
                            results, 1, 0, rows.data});
  }
  backend.run(SumRows<double>{coefficients, results.row_range(problem.size(), 1)});
  const Matrix<double> found = results.download();

  Matrix<float> held_out(problem.size(), classes);
  std::copy_n(found.values.begin(), held_out.values.size(), held_out.values.begin());
  std::vector<double> biases(classes);
  for (Index c = 0; c < classes; ++c) {
    const double offset = offset_of(c, held_out, problem);
    for (Index i = 0; i < held_out.rows; ++i) held_out(i, c) -= offset;
    biases[c] = found(problem.size(), c) - offset;
  }
  return {coefficients, std::move(biases), std::move(held_out)};
}

}  // namespace

RidgeProblem::RidgeProblem(std::span<const int> given_labels, std::span<const int> given_groups,
                           Random random)
    : labels(without_gaps(given_labels)),
      groups(without_gaps(given_groups)),
      class_sizes(std::ranges::max(labels) + 1) {
  for (const int label : labels) ++class_sizes[label];
  const Index most_groups =
      std::ranges::max(by_class(labels, groups), {}, &std::set<int>::size).size();
  const auto fold_count = static_cast<int>(std::min(most_groups, most_folds));
  std::set<int> held;
  for (Split& split : cross_validation(labels, groups, fold_count, random)) {
    for (const Index i : split.test) held.insert(groups[i]);
    folds.push_back(std::move(split.test));
  }
  held_groups = std::ssize(held);
}

// With G = (K + 1 + ridge diag(s))^-1 the coefficients are A = G Y. Without the fold f they are
// A - G(:, f) G(f, f)^-1 A(f, :), which is 0 in the rows of f: one inverse serves every fold.
RidgeFit fit_ridge(const Kernel& kernel, const RidgeProblem& problem, double ridge) {
  const Backend& backend = *kernel.fitted.backend;
  DeviceMatrix<double> system = rows_of(kernel.fitted, {}, 1);
  std::vector<double> sizes(problem.size());
  for (Index i = 0; i < problem.size(); ++i) sizes[i] = relative_size(problem, i);
  backend.run(Add<double>{upload(backend, sizes).transposed(), diagonal_of<double>(system), ridge,
                          1 + jitter});
  system = inverse(system);
  const DeviceMatrix<double> all = product(backend, system, upload(backend, targets_of(problem)));

  return completed(all, kernel, problem, [&](Rows fold) {
    const DeviceMatrix<double> band = rows_of(system, fold);
    const DeviceMatrix<double> block(backend, band.rows, band.rows);
    backend.run(Gather<double>{.from = band, .to = block, .columns = fold.data});
    const DeviceMatrix<double> errors = product(backend, inverse(block), rows_of(all, fold));
    const DeviceMatrix<double> rest = rows_of(all, {});
    backend.products->multiply(band.transposed(), errors, rest, -1, 1);
    return rest;
  });
}

// With W the inverse factor of the landmarks' own kernel, W k(landmarks, x) are explicit features.
RidgeFit fit_ridge(const Kernel& kernel, std::span<const Index> landmarks,
                   const RidgeProblem& problem, double ridge) {
  const Backend& backend = *kernel.fitted.backend;
  const DeviceMatrix<double> whitening = rows_of(kernel.fitted, upload(backend, landmarks), 1);
  const MatrixView<double> diagonal = diagonal_of<double>(whitening);
  backend.run(Gather<double>{.from = diagonal, .to = diagonal, .scale = 1 + 10 * jitter});
  backend.solvers->inverse_factor(whitening);

  Matrix<double> roots(problem.size(), 1);  // Of the examples' weights.
  for (Index i = 0; i < roots.rows; ++i) roots(i, 0) = 1 / std::sqrt(relative_size(problem, i));
  const auto weights = upload(backend, roots);
  const auto targets = upload(backend, targets_of(problem));
  const auto add = [&](Rows examples, double sign, NormalEquations& equations) {
    constexpr Index block = 1024;  // Examples that are held in double at a time.
    for (Index first = 0; first < examples.columns; first += block) {
      const Rows some = examples.column_range(first, std::min(block, examples.columns - first));
      const auto features =
          product(backend, rows_of(kernel.fitted, some, 1), whitening.transposed());
      const auto wanted = rows_of(targets, some);
      const auto factors = rows_of(weights, some);
      for (const MatrixView<double> rows : {features.view(), wanted.view()}) {
        backend.run(Gather<double>{.from = rows, .to = rows, .row_factors = factors.data});
      }
      equations.add(features, wanted, sign);
    }
  };

  NormalEquations all(backend, whitening.rows, targets.columns, ridge);
  add(upload(backend, first_indices(problem.size())), 1, all);
  const auto without = [&](Rows fold) {
    NormalEquations rest = all.copy();
    add(fold, -1, rest);
    return product(backend, whitening.transposed(), std::move(rest).solve());
  };
  return completed(without({}), kernel, problem, without);
}

}  // namespace relspace
