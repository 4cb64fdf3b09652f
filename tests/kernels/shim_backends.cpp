#include <numeric>

#include "kernels/cuda/backend.hpp"
#include "tests/kernels/conformance.hpp"
#include "tests/shim/machine.hpp"

namespace relspace {
namespace {

Candidate on_shim(const std::string& name, const shim::Machine& machine) {
  return {name, [machine] {
            shim::machine = machine;
            std::vector<int> gpus(machine.gpus);
            std::iota(gpus.begin(), gpus.end(), 0);
            return cuda::make_driver()->open(gpus, nullptr);
          }};
}

}  // namespace

// Few machines, since each takes long, and so as unlike as can be.
std::vector<Candidate> candidates() {
  using shim::Order;
  return {on_shim("sm90_forward", {.architecture = 90, .order = Order::forward, .fill = 0}),
          on_shim("sm86_backward", {.architecture = 86, .order = Order::backward, .fill = 0xff}),
          on_shim("sm75_shuffled_two_gpus",
                  {.gpus = 2, .architecture = 75, .order = Order::shuffled, .fill = 0xff})};
}

}  // namespace relspace
