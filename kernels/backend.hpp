// A back end is one implementation of every kernel family. Callers validate; it only computes.
//
// A view or a descriptor array may lie in host memory or in the back end's own; a GPU back end
// tells them apart and copies what it must. A call returns when its results are complete. Several
// threads may call one back end at once.
#pragma once

#include <cstring>
#include <functional>
#include <string>

#include "base/huge_pages.hpp"
#include "kernels/context.hpp"
#include "kernels/nearest.hpp"
#include "kernels/products.hpp"
#include "kernels/pyramid.hpp"

namespace relspace {

// A back end's own memory. This base class is the host's.
class Memory {
 public:
  virtual ~Memory() = default;

  // Not initialised.
  virtual std::shared_ptr<void> allocate(Index bytes) const {
    return {on_huge_pages(::operator new(bytes), bytes),
            [](void* memory) { ::operator delete(memory); }};
  }
  // Either side may be the host or the device.
  virtual void copy(void* to, const void* from, Index bytes) const {
    if (bytes > 0) std::memcpy(to, from, bytes);
  }
  virtual bool on_device(const void* /*address*/) const { return false; }
};

// A matrix that stays with a back end from one kernel to the next. The host must not read it.
template <class T>
struct Resident {
  std::shared_ptr<void> owner;
  MatrixView<T> view;

  Resident(const Memory& memory, Index rows, Index columns)
      : owner(memory.allocate(rows * columns * Index{sizeof(T)})),
        view{static_cast<T*>(owner.get()), rows, columns} {}
};

struct Backend {
  std::string name;  // As a device can be named: "reference", "cpu:avx2", "cuda:0".
  std::unique_ptr<Memory> memory;
  std::unique_ptr<NearestKernels> nearest;
  std::unique_ptr<ProductKernels> products;
  std::unique_ptr<ContextKernels> context;
  std::unique_ptr<PyramidKernels> pyramid;  // Null in a build without the pyramid match.
};

}  // namespace relspace
