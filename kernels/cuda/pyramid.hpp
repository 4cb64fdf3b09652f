// One batch of each pyramid kernel. The matrices are on the device, but for the tree's centres.
#pragma once

#include "kernels/cuda/gpu.hpp"
#include "kernels/pyramid.hpp"

namespace relspace::cuda {

// Rows of `points` count from `offsets[0]`. `counts` has fewer than 2^31 elements.
void bin_batch(Stream& stream, MatrixView<const float> points, std::span<const Index> offsets,
               const TreeView& tree, MatrixView<std::int32_t> counts);

void intersect_batch(Stream& stream, MatrixView<const std::int32_t> a,
                     MatrixView<const std::int32_t> b, std::span<const std::int32_t> gains,
                     MatrixView<float> out);

}  // namespace relspace::cuda
