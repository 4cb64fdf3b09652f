#include "kernels/cpu/backend.hpp"

#include "kernels/reference/backend.hpp"

namespace relspace::cpu {

std::shared_ptr<const Backend> make_backend(Isa isa) {
  auto backend = std::make_shared<Backend>();
  backend->name = "cpu:" + name_of(isa);
  backend->memory = make_memory();

  backend->operations = make_operations();
  backend->nearest = make_nearest(isa);
  backend->products = make_products(isa);
  backend->solvers = make_solvers(isa);
  backend->mixture = make_mixture(isa);
  backend->kmeans = make_kmeans(isa);
  backend->fisher = make_fisher(isa);
  backend->context = make_context(isa);
#if RELSPACE_PYRAMID_MATCH
  backend->pyramid = make_pyramid(isa);
#endif

  return backend;
}

}  // namespace relspace::cpu
