// cuBLAS, in IEEE arithmetic: never TF32. For float and double. All matrices lie on the device, and
// the order of a sum depends on their shapes.
#pragma once

#include "kernels/cuda/gpu.hpp"
#include "kernels/products.hpp"

namespace relspace::cuda {

// No matrix is empty.
template <class T>
void multiply(Stream& stream, Product<T> product);

// As ProductKernels::add_lower_gram.
template <class T>
void add_lower_gram(Stream& stream, MatrixView<const T> rows, T scale, MatrixView<T> sum);

// Replaces `x` by x L^-1, where L is the lower triangle of `lower`. Both lie in rows.
void divide_by_lower(Stream& stream, MatrixView<const double> lower, MatrixView<double> x);

}  // namespace relspace::cuda
