#include "host/learn/pca.hpp"

#include <Eigen/Eigenvalues>

#include <algorithm>

namespace relspace {

Eigensystem symmetric_eigensystem(const Matrix<double>& symmetric) {
  const Index n = symmetric.rows;
  const Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver(
      Eigen::Map<const Eigen::MatrixXd>(symmetric.values.data(), n, n));
  Eigensystem system{std::vector<double>(n), Matrix<double>(n, n)};
  for (Index i = 0; i < n; ++i) {
    system.values[i] = solver.eigenvalues()[n - 1 - i];
    std::copy_n(solver.eigenvectors().col(n - 1 - i).data(), n, system.vectors.row(i).begin());
  }
  return system;
}

Pca fit_pca(MatrixView<const float> rows, Index dimensions, const ProductKernels& products) {
  const Index width = rows.columns;
  std::vector<double> mean(width);
  for (Index i = 0; i < rows.rows; ++i) {
    for (Index j = 0; j < width; ++j) mean[j] += rows(i, j);
  }
  for (double& sum : mean) sum /= rows.rows;
  constexpr Index block = 2048;  // Rows that are centred at once.
  Matrix<double> centred(std::min(block, rows.rows), width);
  Matrix<double> covariance(width, width);
  for (Index first = 0; first < rows.rows; first += block) {
    const MatrixView<double> part = centred.view().row_range(0, std::min(block, rows.rows - first));
    for (Index i = 0; i < part.rows; ++i) {
      for (Index j = 0; j < width; ++j) part(i, j) = rows(first + i, j) - mean[j];
    }
    products.multiply(part.transposed(), part, covariance, 1.0 / std::max<Index>(rows.rows - 1, 1),
                      1.0);
  }
  const Eigensystem system = symmetric_eigensystem(covariance);

  const Index kept = std::min(dimensions, width);
  Pca pca{{mean.begin(), mean.end()}, std::vector<float>(kept), Matrix<float>(kept, width)};
  for (Index k = 0; k < kept; ++k) {
    pca.variances[k] = std::max(system.values[k], 0.0);
    std::ranges::copy(system.vectors.row(k), pca.axes.row(k).begin());
  }
  return pca;
}

}  // namespace relspace
