#include <Eigen/Eigenvalues>
#include <algorithm>
#include <cmath>

#include "base/parallel.hpp"
#include "kernels/cpu/backend.hpp"

namespace relspace::cpu {
namespace {

class Solvers : public SolverKernels {
 public:
  explicit Solvers(Isa isa) : products_(make_products(isa)) {}

  // By halves, so that nearly all the work is in matrix products. With W1 the inverse factor of the
  // upper left block,
  //   L = A21 W1^T,    W2 = the inverse factor of A22 - L L^T,    W = [W1, 0; -W2 L W1, W2].
  void inverse_factor(MatrixView<double> a) const override {
    if (a.rows == 1) a(0, 0) = 1 / std::sqrt(a(0, 0));
    if (a.rows <= 1) return;
    const Index half = a.rows / 2;
    const Index rest = a.rows - half;
    const MatrixView<double> first = a.row_range(0, half).column_range(0, half);
    const MatrixView<double> below = a.row_range(half, rest).column_range(0, half);
    const MatrixView<double> second = a.row_range(half, rest).column_range(half, rest);
    inverse_factor(first);
    Matrix<double> factor(rest, half);
    products_->multiply(below, first.transposed(), factor);
    products_->add_lower_gram(factor, -1.0, second);
    inverse_factor(second);
    products_->multiply(factor, first, below);
    products_->multiply(second, below, factor, -1);
    for (Index i = 0; i < rest; ++i) std::ranges::copy(factor.row(i), below.row(i).begin());
    for (Index i = 0; i < half; ++i) std::ranges::fill(a.row(i).subspan(half), 0);
  }

  void eigenvectors(MatrixView<double> matrices, MatrixView<double> values) const override {
    const Index n = matrices.columns;
    parallel_for(values.rows, [&](Index m) {
      // Eigen's matrices lie in columns, so its eigenvectors become rows here.
      Eigen::Map<Eigen::MatrixXd> matrix(&matrices(m * n, 0), n, n);
      const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(matrix.transpose());
      matrix = solver.eigenvectors();
      std::copy_n(solver.eigenvalues().data(), n, &values(m, 0));
    });
  }

 private:
  std::unique_ptr<ProductKernels> products_;
};

}  // namespace

std::unique_ptr<SolverKernels> make_solvers(Isa isa) { return std::make_unique<Solvers>(isa); }

}  // namespace relspace::cpu
