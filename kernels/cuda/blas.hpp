// Matrix products by cuBLAS, in IEEE arithmetic: never TF32.
#pragma once

#include "kernels/cuda/gpu.hpp"

namespace relspace::cuda {

// c(i, j) is the product of row i of a and row j of b, summed in an order that depends on the
// shapes. For float and double. All three lie on the device, in rows, and are not empty.
template <class T>
void multiply_rows(Stream& stream, MatrixView<const T> a, MatrixView<const T> b, MatrixView<T> c);

}  // namespace relspace::cuda
