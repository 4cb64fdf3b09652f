// One batch of each context kernel. The matrices are on the device.
#pragma once

#include "kernels/context.hpp"
#include "kernels/cuda/gpu.hpp"

namespace relspace::cuda {

void gibbs_batch(Stream& stream, MatrixView<const float> points, MatrixView<const float> prototypes,
                 float lambda, MatrixView<float> out);

// Writes one part's sums, (M, K), to `task.sums`. Rows count from `task.offsets[0]`.
void context_sums_batch(Stream& stream, const ContextTask& task, int part);

}  // namespace relspace::cuda
