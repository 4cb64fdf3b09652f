#include "host/learn/fisher_vector.hpp"

#include "kernels/operations/points.hpp"

namespace relspace {

void fisher_vectors(const DeviceMixture& mixture, const PointSets& sets, MatrixView<float> out) {
  const DeviceMatrix<float> moments = mixture.moments(sets);
  mixture.backend().run(
      EncodeComponents{moments, mixture.view(), {out.data, moments.rows, moments.columns - 1}});
  mixture.backend().run(NormaliseRows{{out.data, out.rows * sets.parts, out.columns / sets.parts}});
}

}  // namespace relspace
