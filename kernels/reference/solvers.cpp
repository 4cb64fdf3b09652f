#include <algorithm>
#include <cmath>
#include <utility>

#include "base/random.hpp"
#include "kernels/reference/backend.hpp"

namespace relspace::reference {
namespace {

// Jacobi's method: each rotation of two coordinates clears one entry off the diagonal.
void diagonalise(Matrix<double>& a, Matrix<double>& vectors) {
  constexpr int most_sweeps = 50;  // It converges quadratically, in about ten.
  bool turned = true;
  for (int sweep = 0; sweep < most_sweeps && std::exchange(turned, false); ++sweep) {
    for (Index p = 0; p < a.rows; ++p) {
      for (Index q = 0; q < p; ++q) {
        if (std::abs(a(p, q)) <= 1e-15 * (std::abs(a(p, p)) + std::abs(a(q, q)))) continue;
        turned = true;
        const double angle = std::atan(2 * a(p, q) / (a(p, p) - a(q, q))) / 2;
        const double cosine = std::cos(angle);
        const double sine = std::sin(angle);
        for (const MatrixView<double> rows : {a.view(), a.view().transposed(), vectors.view()}) {
          for (Index k = 0; k < a.rows; ++k) {
            const double first = rows(p, k);
            rows(p, k) = cosine * first + sine * rows(q, k);
            rows(q, k) = cosine * rows(q, k) - sine * first;
          }
        }
      }
    }
  }
}

class Solvers : public SolverKernels {
  void inverse_factor(MatrixView<double> a) const override {
    Matrix<double> factor(a.rows, a.rows);
    for (Index i = 0; i < a.rows; ++i) {
      for (Index j = 0; j <= i; ++j) {
        double rest = a(i, j);
        for (Index k = 0; k < j; ++k) rest -= factor(i, k) * factor(j, k);
        factor(i, j) = i == j ? std::sqrt(rest) : rest / factor(j, j);
      }
    }
    for (Index i = 0; i < a.rows; ++i) {
      for (Index j = 0; j < a.rows; ++j) {
        double rest = i == j ? 1 : 0;
        for (Index k = j; k < i; ++k) rest -= factor(i, k) * a(k, j);
        a(i, j) = rest / factor(i, i);
      }
    }
  }

  void eigenvectors(MatrixView<double> matrices, MatrixView<double> values) const override {
    const Index n = matrices.columns;
    for (Index m = 0; m < values.rows; ++m) {
      const MatrixView<double> given = matrices.row_range(m * n, n);
      Matrix<double> a(n, n);
      Matrix<double> vectors(n, n);
      for (Index i = 0; i < n; ++i) {
        for (Index j = 0; j <= i; ++j) a(i, j) = a(j, i) = given(i, j);
        vectors(i, i) = 1;
      }
      diagonalise(a, vectors);
      std::vector<Index> order = first_indices(n);
      std::ranges::stable_sort(order, {}, [&](Index i) { return a(i, i); });
      for (Index i = 0; i < n; ++i) {
        values(m, i) = a(order[i], order[i]);
        std::ranges::copy(vectors.row(order[i]), given.row(i).begin());
      }
    }
  }
};

}  // namespace

std::unique_ptr<SolverKernels> make_solvers() { return std::make_unique<Solvers>(); }

}  // namespace relspace::reference
