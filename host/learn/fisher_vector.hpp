// The improved Fisher vector (Perronnin, Sanchez and Mensink, ECCV 2010): how a set of points
// departs from a mixture. With posteriors g and z = (x - m_k) / sqrt(v_k), component k gives
//   sum_x g_k(x) z / sqrt(w_k)    and    sum_x g_k(x) (z^2 - 1) / sqrt(2 w_k).
// Then, in this order: each value becomes its signed square root; each component's 2 D values are
// divided by the root of their length, so that a repeated pattern does not drown the others; and
// the whole is brought to unit length.
#pragma once

#include "host/learn/mixture.hpp"

namespace relspace {

// `out` is (sets, parts * 2 K D), without gaps: a vector for each part of each set, which is 0 if
// the part has no points.
void fisher_vectors(const DeviceMixture& mixture, const PointSets& sets, MatrixView<float> out);

}  // namespace relspace
