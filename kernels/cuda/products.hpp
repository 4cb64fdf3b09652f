// ProductKernels::transform_rows, for the back end's other kernels.
#pragma once

#include "kernels/cuda/gpu.hpp"

namespace relspace::cuda {

void transform_rows(Stream& stream, MatrixView<const float> a, MatrixView<const float> b,
                    MatrixView<float> c);

}  // namespace relspace::cuda
