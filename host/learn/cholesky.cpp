#include "host/learn/cholesky.hpp"

#include "kernels/operations/arrays.hpp"

namespace relspace {

// With W the inverse of the Cholesky factor, the inverse is W^T W. It is added up from bands of W's
// rows, without the zeros on their right.
DeviceMatrix<double> inverse(const DeviceMatrix<double>& a) {
  constexpr Index band = 256;
  const Backend& backend = *a.backend;
  backend.solvers->inverse_factor(a);
  const DeviceMatrix<double> result(backend, a.rows, a.rows);
  backend.run(Fill<double>{result});
  for (Index first = 0; first < a.rows; first += band) {
    const Index end = std::min(first + band, a.rows);
    backend.products->add_lower_gram(
        a.row_range(first, end - first).column_range(0, end).transposed(), 1.0,
        result.row_range(0, end).column_range(0, end));
  }
  backend.run(Symmetrise<double>{result});
  return result;
}

}  // namespace relspace
