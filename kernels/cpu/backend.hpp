// The CPU back end: SIMD, on the threads of base/parallel.hpp.
#pragma once

#include "kernels/backend.hpp"
#include "kernels/cpu/isa.hpp"

namespace relspace::cpu {

std::shared_ptr<const Backend> make_backend(Isa isa);

std::unique_ptr<Memory> make_memory();
std::unique_ptr<OperationRunner> make_operations();
std::unique_ptr<NearestKernels> make_nearest(Isa isa);
std::unique_ptr<ProductKernels> make_products(Isa isa);
std::unique_ptr<SolverKernels> make_solvers(Isa isa);
std::unique_ptr<MixtureKernels> make_mixture(Isa isa);
std::unique_ptr<KmeansKernels> make_kmeans(Isa isa);
std::unique_ptr<FisherKernels> make_fisher(Isa isa);
std::unique_ptr<ContextKernels> make_context(Isa isa);
std::unique_ptr<PyramidKernels> make_pyramid(Isa isa);

}  // namespace relspace::cpu
