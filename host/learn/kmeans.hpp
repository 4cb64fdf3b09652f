// Lloyd's k-means. The result depends on the seed and the device, never on the thread count.
#pragma once

#include "base/random.hpp"
#include "kernels/device_matrix.hpp"

namespace relspace {

// On the host.
struct Clustering {
  Matrix<float> centres;              // (at most `clusters`, D). Each is the nearest of some point.
  std::vector<std::int32_t> nearest;  // Each point's centre.
};

// Starts from distinct points drawn at random, and runs `rounds` rounds. With fewer distinct points
// than `clusters`, each is a centre. `points` (n >= 1) has a column stride of 1.
Clustering kmeans(const DeviceMatrix<const float>& points, Index clusters, int rounds,
                  Random random);

// The same for each group of rows [offsets[g], offsets[g + 1]), with randoms[g], all at once.
std::vector<Clustering> kmeans(const DeviceMatrix<const float>& points,
                               std::span<const Index> offsets, Index clusters, int rounds,
                               std::span<const Random> randoms);

}  // namespace relspace
