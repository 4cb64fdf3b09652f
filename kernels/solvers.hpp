// Factoring symmetric matrices that lie in the back end's memory, row-major and without gaps. Only
// their lower triangles are read.
#pragma once

#include <relspace/arrays.hpp>

namespace relspace {

class SolverKernels {
 public:
  virtual ~SolverKernels() = default;

  // Replaces a positive definite A by the inverse of its Cholesky factor: the lower triangular W
  // with W A W^T = I. Any other A gives NaN or infinity somewhere.
  virtual void inverse_factor(MatrixView<double> a) const = 0;

  // `matrices` is (count * n, n): matrices of up to some hundreds of rows, one below another. Each
  // is replaced by its unit eigenvectors, one a row and of either sign. `values` is (count, n).
  // The smallest eigenvalue comes first.
  virtual void eigenvectors(MatrixView<double> matrices, MatrixView<double> values) const = 0;
};

}  // namespace relspace
