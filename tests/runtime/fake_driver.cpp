// Stands in for libcuda.so.1, with the signature and the numbers of cuda.h. It has one array that
// it says is on GPU 3, and one that is pinned on the host.
#include <cstdint>

extern "C" {

__attribute__((visibility("default"))) char on_gpu[1];
__attribute__((visibility("default"))) char pinned[1];

// NOLINTNEXTLINE(readability-identifier-naming)
__attribute__((visibility("default"))) int cuPointerGetAttribute(void* value, int attribute,
                                                                 unsigned long long address) {
  const bool device = address == reinterpret_cast<std::uintptr_t>(on_gpu);
  if (!device && address != reinterpret_cast<std::uintptr_t>(pinned)) return 1;
  if (attribute != 2 && attribute != 9) return 1;
  *static_cast<int*>(value) = attribute == 9 ? 3 : device ? 2 : 1;
  return 0;
}
}
