// Lays arrays out in one allocation, since each allocation takes as long as a launch.
#pragma once

#include <utility>

#include "kernels/cuda/launch.cuh"

namespace relspace::cuda {

template <class T>
struct PlaceOf {
  Index first_byte;

  T* in(std::byte* memory) const { return reinterpret_cast<T*>(memory + first_byte); }
};

struct Places {
  Index size = 0;

  template <class T>
  PlaceOf<T> add(Index count) {
    constexpr Index alignment = 256;
    const Index bytes = divide_up(count * Index{sizeof(T)}, alignment) * alignment;
    return {std::exchange(size, size + bytes)};
  }
};

}  // namespace relspace::cuda
