// Running Thrust on a stream. The tests replace this header too.
#pragma once

#include <thrust/execution_policy.h>
#include <thrust/system_error.h>

#include <string>

#include "kernels/cuda/gpu.hpp"

namespace relspace::cuda {

// Thrust's scratch memory comes from the stream, so that a lack of it leads to a smaller batch.
struct ThrustMemory {
  using value_type = char;

  const Stream* stream;
  std::vector<Buffer<char>> buffers;

  char* allocate(std::ptrdiff_t bytes) {
    return buffers.emplace_back(stream->allocate<char>(bytes)).get();
  }
  void deallocate(char* /*memory*/, size_t /*bytes*/) {}
};

// Calls use(execution policy).
template <class Use>
void with_thrust(const Stream& stream, Use use) {
  ThrustMemory memory{&stream};
  try {
    use(thrust::cuda::par_nosync(memory).on(stream.handle.get()));
  } catch (const thrust::system_error& error) {
    throw Error(std::string("CUDA failed in Thrust: ") + error.what());
  }
}

}  // namespace relspace::cuda
