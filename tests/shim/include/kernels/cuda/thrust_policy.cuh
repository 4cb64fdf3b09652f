// Stands in for kernels/cuda/thrust_policy.cuh, with Thrust's C++ back end.
#pragma once

#include <thrust/system/cpp/execution_policy.h>

#include "kernels/cuda/gpu.hpp"
#include "tests/shim/machine.hpp"

namespace relspace::cuda {

template <class Use>
void with_thrust(const Stream& stream, Use use) {
  check(shim::enqueue(stream.handle.get(), [&] { use(thrust::cpp::par); }), "running Thrust");
}

}  // namespace relspace::cuda
