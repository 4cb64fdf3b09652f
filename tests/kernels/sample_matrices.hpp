// Matrices for the tests of the context and pyramid kernels.
#pragma once

#include "base/random.hpp"
#include "kernels/device_matrix.hpp"

namespace relspace {

inline Matrix<float> uniform_matrix(Index rows, Index columns, Random& random, double offset = 0) {
  Matrix<float> matrix(rows, columns);
  for (float& value : matrix.values) value = static_cast<float>(offset + random.uniform());
  return matrix;
}

// Whole numbers below `limit`: ties are common, and float arithmetic on them is exact.
template <class T>
Matrix<T> whole_matrix(Index rows, Index columns, Index limit, Random& random) {
  Matrix<T> matrix(rows, columns);
  for (T& value : matrix.values) value = static_cast<T>(random.below(limit));
  return matrix;
}

template <class T>
Matrix<T> matrix_of(Index columns, std::vector<T> values) {
  Matrix<T> matrix(std::ssize(values) / columns, columns);
  matrix.values = std::move(values);
  return matrix;
}

// `matrix` with a column of `margin` on each side, to make a view whose rows lie apart.
template <class T>
Matrix<T> framed(const Matrix<T>& matrix, T margin) {
  Matrix<T> wider(matrix.rows, matrix.columns + 2, margin);
  for (Index i = 0; i < matrix.rows; ++i) {
    for (Index j = 0; j < matrix.columns; ++j) wider(i, j + 1) = matrix(i, j);
  }
  return wider;
}

template <class T>
MatrixView<T> inside(Matrix<T>& framed) {
  return framed.view().column_range(1, framed.columns - 2);
}

}  // namespace relspace
