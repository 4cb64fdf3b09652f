// Stands in for kernels/cuda/libraries.cpp, and for the driver that it would load.
#include "kernels/cuda/libraries.hpp"

#include "base/text.hpp"
#include "tests/shim/libraries.hpp"

namespace relspace::shim {
namespace {

// A context is the address of its GPU's place here, or null.
char contexts[8];

int get_context(void** context) {
  if (machine.forked) return 3;  // CUDA_ERROR_NOT_INITIALIZED
  *context = current_gpu() < 0 ? nullptr : &contexts[current_gpu()];
  return 0;
}

int set_context(void* context) {
  current_gpu() =
      context == nullptr ? -1 : static_cast<int>(static_cast<char*>(context) - contexts);
  return 0;
}

}  // namespace
}  // namespace relspace::shim

void* relspace::cuda::library_symbol(const std::string& library, const char* symbol) {
  using namespace shim;
  require(machine.has_cusolver || !library.starts_with("libcusolver"), library, " is absent");
  const std::map<std::string, Symbols> libraries{{"libcuda.so.1",
                                                  {{"cuCtxGetCurrent", address_of(get_context)},
                                                   {"cuCtxSetCurrent", address_of(set_context)}}},
                                                 {"libcublas.so.13", cublas_symbols()},
                                                 {"libcusolver.so.12", cusolver_symbols()}};
  return libraries.at(library).at(symbol);
}
