#include <numeric>

#include "kernels/cuda/backend.hpp"
#include "tests/kernels/conformance.hpp"

namespace relspace {
namespace {

// Null without a GPU. Where RELSPACE_NEED_GPU is set, that is a failure instead of a skip.
std::shared_ptr<const Backend> open_gpus(bool all) {
  static GpuDriver* const driver = cuda::make_driver().release();
  std::vector<int> gpus;
  try {
    gpus.resize(driver->names().size());
  } catch (const Error&) {
    if (std::getenv("RELSPACE_NEED_GPU") != nullptr) throw;
    return nullptr;
  }
  std::iota(gpus.begin(), gpus.end(), 0);
  if (!all) return driver->open({0}, nullptr);
  return gpus.size() > 1 ? driver->open(gpus, nullptr) : nullptr;
}

}  // namespace

std::vector<Candidate> candidates() {
  return {{"first_gpu", [] { return open_gpus(false); }},
          {"several_gpus", [] { return open_gpus(true); }}};
}

}  // namespace relspace
