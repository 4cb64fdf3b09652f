// The CUDA back end.
#pragma once

#include "kernels/cuda/batches.hpp"
#include "kernels/gpus.hpp"

namespace relspace::cuda {

Backend make_backend(const GpuGroup& gpus, std::string name);
std::unique_ptr<GpuDriver> make_driver();

std::unique_ptr<OperationRunner> make_operations(const GpuGroup& gpus);
std::unique_ptr<NearestKernels> make_nearest(const GpuGroup& gpus);
std::unique_ptr<ProductKernels> make_products(const GpuGroup& gpus);
std::unique_ptr<SolverKernels> make_solvers(const GpuGroup& gpus);
std::unique_ptr<MixtureKernels> make_mixture(const GpuGroup& gpus);
std::unique_ptr<KmeansKernels> make_kmeans(const GpuGroup& gpus);
std::unique_ptr<FisherKernels> make_fisher(const GpuGroup& gpus);
std::unique_ptr<ContextKernels> make_context(const GpuGroup& gpus);
std::unique_ptr<PyramidKernels> make_pyramid(const GpuGroup& gpus);

}  // namespace relspace::cuda
