// One batch of each context kernel. The matrices are on the device.
#pragma once

#include "kernels/context.hpp"
#include "kernels/cuda/gpu.hpp"

namespace relspace::cuda {

void gibbs_batch(Stream& stream, MatrixView<const float> points, MatrixView<const float> prototypes,
                 float lambda, MatrixView<float> out);

// Rows count from `task.offsets[0]`. `task.sums` may lie on the host, and starts at this batch's
// rows of the first part.
void context_sums_batch(Stream& stream, const ContextTask& task, Index rows_in_part);

}  // namespace relspace::cuda
