// Inverting symmetric positive definite matrices on the back end.
#pragma once

#include "kernels/device_matrix.hpp"

namespace relspace {

// It reads the lower triangle of `a`, and overwrites `a`.
DeviceMatrix<double> inverse(const DeviceMatrix<double>& a);

}  // namespace relspace
