#include "kernels/reference/backend.hpp"

namespace relspace::reference {

std::shared_ptr<const Backend> make_backend() {
  auto backend = std::make_shared<Backend>();
  backend->name = "reference";
  backend->memory = std::make_unique<Memory>();

  backend->operations = make_operations();
  backend->nearest = make_nearest();
  backend->products = make_products();
  backend->solvers = make_solvers();
  backend->mixture = make_mixture();
  backend->kmeans = make_kmeans();
  backend->fisher = make_fisher();
  backend->context = make_context();
#if RELSPACE_PYRAMID_MATCH
  backend->pyramid = make_pyramid();
#endif

  return backend;
}

}  // namespace relspace::reference
