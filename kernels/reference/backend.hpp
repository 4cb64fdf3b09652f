// The reference back end: plain loops in double, for the others to be tested against.
#pragma once

#include "kernels/backend.hpp"

namespace relspace::reference {

std::shared_ptr<const Backend> make_backend();

std::unique_ptr<OperationRunner> make_operations();
std::unique_ptr<NearestKernels> make_nearest();
std::unique_ptr<ProductKernels> make_products();
std::unique_ptr<SolverKernels> make_solvers();
std::unique_ptr<MixtureKernels> make_mixture();
std::unique_ptr<KmeansKernels> make_kmeans();
std::unique_ptr<FisherKernels> make_fisher();
std::unique_ptr<ContextKernels> make_context();
std::unique_ptr<PyramidKernels> make_pyramid();

}  // namespace relspace::reference
